version: 1
runs: 10
outcomes:
  - Pending unready app[restarts=0] init[restarts=0]
writes: [5, 5]
states:
  - state: Pending
    after: [0.01, 0.03]
  - state: Pending -Containers:ContainersNotReady -Initialized:ContainersNotInitialized -Sandbox:PodSandboxNotReady -Ready:ContainersNotReady init[waiting:PodInitializing] app[waiting:PodInitializing]
    after: [0.02, 0.08]
  - state: Pending -Containers:ContainersNotReady -Initialized:ContainersNotInitialized +Sandbox -Ready:ContainersNotReady init[waiting:PodInitializing] app[waiting:PodInitializing]
    after: [0.43, 0.61]
  - state: Pending -Containers:ContainersNotReady -Initialized:ContainersNotInitialized +Sandbox -Ready:ContainersNotReady podIP init[running started] app[waiting:PodInitializing]
    after: [0.51, 0.84]
  - state: Pending -Containers:ContainersNotReady -Initialized:ContainersNotInitialized +Sandbox -Ready:ContainersNotReady podIP init[running started] app[waiting:PodInitializing] debug[waiting:PodInitializing]
    after: [0.03, 0.07]
events:
  - Normal Created spec.initContainers{init}
  - Normal Pulled spec.ephemeralContainers{debug}
  - Normal Pulled spec.initContainers{init}
  - Normal Started spec.initContainers{init}
  - Warning Failed spec.ephemeralContainers{debug}
fields:
  status: conditions containerStatuses ephemeralContainerStatuses hostIP hostIPs initContainerStatuses observedGeneration phase podIP podIPs qosClass resources startTime
  status.conditions: lastTransitionTime message observedGeneration reason status type
  status.containerStatuses: image imageID lastState name ready restartCount started state volumeMounts
  status.containerStatuses.state: waiting
  status.containerStatuses.state.waiting: reason
  status.containerStatuses.volumeMounts: mountPath name readOnly recursiveReadOnly
  status.ephemeralContainerStatuses: image imageID lastState name ready restartCount state
  status.ephemeralContainerStatuses.state: waiting
  status.ephemeralContainerStatuses.state.waiting: reason
  status.hostIPs: ip
  status.initContainerStatuses: containerID image imageID lastState name ready resources restartCount started state user volumeMounts
  status.initContainerStatuses.state: running
  status.initContainerStatuses.state.running: startedAt
  status.initContainerStatuses.user: linux
  status.initContainerStatuses.user.linux: gid supplementalGroups uid
  status.initContainerStatuses.volumeMounts: mountPath name readOnly recursiveReadOnly
  status.podIPs: ip
messages:
  - 'condition ContainersReady: containers with unready status: [app]'
  - 'condition Initialized: containers with incomplete status: [init]'
  - 'condition PodReadyToStartContainers: no pod sandbox exists'
  - 'condition Ready: containers with unready status: [app]'
  - 'event Created spec.initContainers{init}: Container created'
  - 'event Failed spec.ephemeralContainers{debug}: Error: unable to find target container app'
  - 'event Pulled spec.ephemeralContainers{debug}: Container image "busybox:1.36" already present on machine and can be accessed by the pod'
  - 'event Pulled spec.initContainers{init}: Container image "busybox:1.36" already present on machine and can be accessed by the pod'
  - 'event Started spec.initContainers{init}: Container started'
