version: 1
runs: 10
outcomes:
  - Running unready proxy[restarts=0] work[restarts=0 exit=1]
writes: [5, 5]
states:
  - state: Pending
    after: [0.01, 0.1]
  - state: Pending -Containers:ContainersNotReady +Initialized -Sandbox:PodSandboxNotReady -Ready:ContainersNotReady proxy[waiting:ContainerCreating] work[waiting:ContainerCreating]
    after: [0.03, 0.13]
  - state: Pending -Containers:ContainersNotReady +Initialized +Sandbox -Ready:ContainersNotReady proxy[waiting:ContainerCreating] work[waiting:ContainerCreating]
    after: [0.48, 0.88]
  - state: Running +Containers +Initialized +Sandbox +Ready podIP proxy[running started ready] work[running started ready]
    after: [0.68, 1.91]
  - state: Running -Containers:ContainersNotReady +Initialized +Sandbox -Ready:ContainersNotReady podIP proxy[running started ready] work[terminated:Error:1]
    after: [4.21, 6.39]
events:
  - Normal Created spec.containers{proxy}
  - Normal Created spec.containers{work}
  - Normal Pulled spec.containers{proxy}
  - Normal Pulled spec.containers{work}
  - Normal Started spec.containers{proxy}
  - Normal Started spec.containers{work}
fields:
  status: conditions containerStatuses hostIP hostIPs observedGeneration phase podIP podIPs qosClass resources startTime
  status.conditions: lastTransitionTime message observedGeneration reason status type
  status.containerStatuses: containerID image imageID lastState name ready resources restartCount started state user volumeMounts
  status.containerStatuses.state: running terminated
  status.containerStatuses.state.running: startedAt
  status.containerStatuses.state.terminated: containerID exitCode finishedAt message reason startedAt
  status.containerStatuses.user: linux
  status.containerStatuses.user.linux: gid supplementalGroups uid
  status.containerStatuses.volumeMounts: mountPath name readOnly recursiveReadOnly
  status.hostIPs: ip
  status.podIPs: ip
messages:
  - 'condition ContainersReady: containers with unready status: [proxy work]'
  - 'condition ContainersReady: containers with unready status: [work]'
  - 'condition PodReadyToStartContainers: no pod sandbox exists'
  - 'condition Ready: containers with unready status: [proxy work]'
  - 'condition Ready: containers with unready status: [work]'
  - 'container work terminated: sh: can''t kill pid 1: Operation not permitted\n'
  - 'event Created spec.containers{proxy}: Container created'
  - 'event Created spec.containers{work}: Container created'
  - 'event Pulled spec.containers{proxy}: Container image "registry.k8s.io/pause:3.10.2" already present on machine and can be accessed by the pod'
  - 'event Pulled spec.containers{work}: Container image "busybox:1.36" already present on machine and can be accessed by the pod'
  - 'event Started spec.containers{proxy}: Container started'
  - 'event Started spec.containers{work}: Container started'
