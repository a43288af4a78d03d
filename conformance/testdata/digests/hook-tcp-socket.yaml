version: 1
runs: 10
outcomes:
  - Succeeded unready app[restarts=0 exit=0]
writes: [5, 5]
states:
  - state: Pending
    after: [0.01, 0.05]
  - state: Pending -Containers:ContainersNotReady +Initialized -Sandbox:PodSandboxNotReady -Ready:ContainersNotReady app[waiting:ContainerCreating]
    after: [0.03, 0.1]
  - state: Pending -Containers:ContainersNotReady +Initialized +Sandbox -Ready:ContainersNotReady app[waiting:ContainerCreating]
    after: [0.46, 0.79]
  - state: Pending -Containers:PodCompleted +Initialized:PodCompleted +Sandbox -Ready:PodCompleted podIP app[terminated:Completed:0]
    after: [1.23, 2.25]
  - state: Succeeded -Containers:PodCompleted +Initialized:PodCompleted -Sandbox:PodSandboxNotReady -Ready:PodCompleted podIP app[terminated:Completed:0]
    after: [2.6, 3.7]
events:
  - Normal Created spec.containers{app}
  - Normal Killing spec.containers{app}
  - Normal Pulled spec.containers{app}
  - Normal Started spec.containers{app}
  - Warning FailedPostStartHook spec.containers{app}
fields:
  status: conditions containerStatuses hostIP hostIPs observedGeneration phase podIP podIPs qosClass resources startTime
  status.conditions: lastTransitionTime message observedGeneration reason status type
  status.containerStatuses: containerID image imageID lastState name ready resources restartCount started state user volumeMounts
  status.containerStatuses.state: terminated
  status.containerStatuses.state.terminated: containerID exitCode finishedAt reason startedAt
  status.containerStatuses.user: linux
  status.containerStatuses.user.linux: gid supplementalGroups uid
  status.containerStatuses.volumeMounts: mountPath name readOnly recursiveReadOnly
  status.hostIPs: ip
  status.podIPs: ip
messages:
  - 'condition ContainersReady: containers with unready status: [app]'
  - 'condition PodReadyToStartContainers: no pod sandbox exists'
  - 'condition PodReadyToStartContainers: pod sandbox is not ready'
  - 'condition Ready: containers with unready status: [app]'
  - 'event Created spec.containers{app}: Container created'
  - 'event FailedPostStartHook spec.containers{app}: PostStartHook failed'
  - 'event Killing spec.containers{app}: FailedPostStartHook'
  - 'event Pulled spec.containers{app}: Container image "registry.k8s.io/pause:3.10.2" already present on machine and can be accessed by the pod'
  - 'event Started spec.containers{app}: Container started'
