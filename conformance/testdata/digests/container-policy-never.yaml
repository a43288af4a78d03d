version: 1
runs: 12
outcomes:
  - Running unready app[restarts=0] once[restarts=0 exit=1]
writes: [5, 5]
states:
  - state: Pending
    after: [0.02, 0.09]
  - state: Pending -Containers:ContainersNotReady +Initialized -Sandbox:PodSandboxNotReady -Ready:ContainersNotReady app[waiting:ContainerCreating] once[waiting:ContainerCreating]
    after: [0.04, 0.2]
  - state: Pending -Containers:ContainersNotReady +Initialized +Sandbox -Ready:ContainersNotReady app[waiting:ContainerCreating] once[waiting:ContainerCreating]
    after: [0.47, 0.93]
  - state: Running +Containers +Initialized +Sandbox +Ready podIP app[running started ready] once[running started ready]
    after: [0.59, 1.66]
  - state: Running -Containers:ContainersNotReady +Initialized +Sandbox -Ready:ContainersNotReady podIP app[running started ready] once[terminated:Error:1]
    after: [4.36, 5.62]
events:
  - Normal Created spec.containers{app}
  - Normal Created spec.containers{once}
  - Normal Pulled spec.containers{app}
  - Normal Pulled spec.containers{once}
  - Normal Started spec.containers{app}
  - Normal Started spec.containers{once}
fields:
  status: conditions containerStatuses hostIP hostIPs observedGeneration phase podIP podIPs qosClass resources startTime
  status.conditions: lastTransitionTime message observedGeneration reason status type
  status.containerStatuses: containerID image imageID lastState name ready resources restartCount started state user volumeMounts
  status.containerStatuses.state: running terminated
  status.containerStatuses.state.running: startedAt
  status.containerStatuses.state.terminated: containerID exitCode finishedAt reason startedAt
  status.containerStatuses.user: linux
  status.containerStatuses.user.linux: gid supplementalGroups uid
  status.containerStatuses.volumeMounts: mountPath name readOnly recursiveReadOnly
  status.hostIPs: ip
  status.podIPs: ip
messages:
  - 'condition ContainersReady: containers with unready status: [app once]'
  - 'condition ContainersReady: containers with unready status: [once]'
  - 'condition PodReadyToStartContainers: no pod sandbox exists'
  - 'condition Ready: containers with unready status: [app once]'
  - 'condition Ready: containers with unready status: [once]'
  - 'event Created spec.containers{app}: Container created'
  - 'event Created spec.containers{once}: Container created'
  - 'event Pulled spec.containers{app}: Container image "registry.k8s.io/pause:3.10.2" already present on machine and can be accessed by the pod'
  - 'event Pulled spec.containers{once}: Container image "busybox:1.36" already present on machine and can be accessed by the pod'
  - 'event Started spec.containers{app}: Container started'
  - 'event Started spec.containers{once}: Container started'
