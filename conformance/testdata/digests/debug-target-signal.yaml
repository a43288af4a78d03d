version: 1
runs: 10
outcomes:
  - Running ready app[restarts=1]
writes: [8, 8]
states:
  - state: Pending
    after: [0.01, 0.04]
  - state: Pending -Containers:ContainersNotReady +Initialized -Sandbox:PodSandboxNotReady -Ready:ContainersNotReady app[waiting:ContainerCreating]
    after: [0.02, 0.16]
  - state: Pending -Containers:ContainersNotReady +Initialized +Sandbox -Ready:ContainersNotReady app[waiting:ContainerCreating]
    after: [0.51, 1]
  - state: Running +Containers +Initialized +Sandbox +Ready podIP app[running started ready]
    after: [0.62, 1.46]
  - state: Running +Containers +Initialized +Sandbox +Ready podIP app[running started ready] debug[waiting:ContainerCreating]
    after: [0.04, 0.34]
  - state: Running +Containers +Initialized +Sandbox +Ready podIP app[running started ready] debug[running]
    after: [0.13, 2.19]
  - state: Running +Containers +Initialized +Sandbox +Ready podIP app[running started ready restarts=1 last=terminated:Error:7] debug[terminated:Error:137]
    after: [3.58, 7.28]
otherStates:
  - Running -Containers:ContainersNotReady +Initialized +Sandbox -Ready:ContainersNotReady podIP app[terminated:Error:7] debug[running]
  - Running -Containers:ContainersNotReady +Initialized +Sandbox -Ready:ContainersNotReady podIP app[terminated:Error:7] debug[terminated:Error:137]
events:
  - Normal Created spec.containers{app}
  - Normal Created spec.ephemeralContainers{debug}
  - Normal Pulled spec.containers{app}
  - Normal Pulled spec.ephemeralContainers{debug}
  - Normal Started spec.containers{app}
  - Normal Started spec.ephemeralContainers{debug}
fields:
  status: conditions containerStatuses ephemeralContainerStatuses hostIP hostIPs observedGeneration phase podIP podIPs qosClass resources startTime
  status.conditions: lastTransitionTime observedGeneration status type
  status.containerStatuses: containerID image imageID lastState name ready resources restartCount started state user volumeMounts
  status.containerStatuses.lastState: terminated
  status.containerStatuses.lastState.terminated: containerID exitCode finishedAt reason startedAt
  status.containerStatuses.state: running
  status.containerStatuses.state.running: startedAt
  status.containerStatuses.user: linux
  status.containerStatuses.user.linux: gid supplementalGroups uid
  status.containerStatuses.volumeMounts: mountPath name readOnly recursiveReadOnly
  status.ephemeralContainerStatuses: containerID image imageID lastState name ready resources restartCount state user
  status.ephemeralContainerStatuses.state: terminated
  status.ephemeralContainerStatuses.state.terminated: containerID exitCode finishedAt reason startedAt
  status.ephemeralContainerStatuses.user: linux
  status.ephemeralContainerStatuses.user.linux: gid supplementalGroups uid
  status.hostIPs: ip
  status.podIPs: ip
messages:
  - 'condition ContainersReady: containers with unready status: [app]'
  - 'condition PodReadyToStartContainers: no pod sandbox exists'
  - 'condition Ready: containers with unready status: [app]'
  - 'event Created spec.containers{app}: Container created'
  - 'event Created spec.ephemeralContainers{debug}: Container created'
  - 'event Pulled spec.containers{app}: Container image "busybox:1.36" already present on machine and can be accessed by the pod'
  - 'event Pulled spec.ephemeralContainers{debug}: Container image "busybox:1.36" already present on machine and can be accessed by the pod'
  - 'event Started spec.containers{app}: Container started'
  - 'event Started spec.ephemeralContainers{debug}: Container started'
