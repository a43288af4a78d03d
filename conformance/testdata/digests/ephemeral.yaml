version: 1
runs: 12
outcomes:
  - Running ready app[restarts=0]
writes: [7, 7]
states:
  - state: Pending
    after: [0.01, 0.02]
  - state: Pending -Containers:ContainersNotReady +Initialized -Sandbox:PodSandboxNotReady -Ready:ContainersNotReady app[waiting:ContainerCreating]
    after: [0.02, 0.07]
  - state: Pending -Containers:ContainersNotReady +Initialized +Sandbox -Ready:ContainersNotReady app[waiting:ContainerCreating]
    after: [0.44, 0.6]
  - state: Running +Containers +Initialized +Sandbox +Ready podIP app[running started ready]
    after: [0.51, 0.99]
  - state: Running +Containers +Initialized +Sandbox +Ready podIP app[running started ready] debug[waiting:ContainerCreating]
    after: [0.03, 0.11]
  - state: Running +Containers +Initialized +Sandbox +Ready podIP app[running started ready] debug[running]
    after: [0.11, 0.36]
  - state: Running +Containers +Initialized +Sandbox +Ready podIP app[running started ready] debug[terminated:Completed:0]
    after: [4.34, 5.39]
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
  - 'event Pulled spec.containers{app}: Container image "registry.k8s.io/pause:3.10.2" already present on machine and can be accessed by the pod'
  - 'event Pulled spec.ephemeralContainers{debug}: Container image "busybox:1.36" already present on machine and can be accessed by the pod'
  - 'event Started spec.containers{app}: Container started'
  - 'event Started spec.ephemeralContainers{debug}: Container started'
