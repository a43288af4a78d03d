version: 1
runs: 12
outcomes:
  - Pending unready app[restarts=0] init[restarts=0]
writes: [5, 5]
states:
  - state: Pending
    after: [0.01, 0.06]
  - state: Pending -Containers:ContainersNotReady -Initialized:ContainersNotInitialized -Sandbox:PodSandboxNotReady -Ready:ContainersNotReady init[waiting:PodInitializing] app[waiting:PodInitializing]
    after: [0.02, 0.25]
  - state: Pending -Containers:ContainersNotReady -Initialized:ContainersNotInitialized +Sandbox -Ready:ContainersNotReady init[waiting:PodInitializing] app[waiting:PodInitializing]
    after: [0.53, 0.96]
  - state: Pending -Containers:ContainersNotReady -Initialized:ContainersNotInitialized +Sandbox -Ready:ContainersNotReady podIP init[waiting:ErrImagePull] app[waiting:PodInitializing]
    after: [0.82, 1.67]
  - state: Pending -Containers:ContainersNotReady -Initialized:ContainersNotInitialized +Sandbox -Ready:ContainersNotReady podIP init[waiting:ImagePullBackOff] app[waiting:PodInitializing]
    after: [11.61, 15.8]
events:
  - Normal BackOff spec.initContainers{init}
  - Normal Pulling spec.initContainers{init}
  - Warning Failed spec.initContainers{init}
fields:
  status: conditions containerStatuses hostIP hostIPs initContainerStatuses observedGeneration phase podIP podIPs qosClass resources startTime
  status.conditions: lastTransitionTime message observedGeneration reason status type
  status.containerStatuses: image imageID lastState name ready restartCount started state volumeMounts
  status.containerStatuses.state: waiting
  status.containerStatuses.state.waiting: reason
  status.containerStatuses.volumeMounts: mountPath name readOnly recursiveReadOnly
  status.hostIPs: ip
  status.initContainerStatuses: image imageID lastState name ready restartCount started state volumeMounts
  status.initContainerStatuses.state: waiting
  status.initContainerStatuses.state.waiting: message reason
  status.initContainerStatuses.volumeMounts: mountPath name readOnly recursiveReadOnly
  status.podIPs: ip
messages:
  - 'condition ContainersReady: containers with unready status: [app]'
  - 'condition Initialized: containers with incomplete status: [init]'
  - 'condition PodReadyToStartContainers: no pod sandbox exists'
  - 'condition Ready: containers with unready status: [app]'
  - 'container init waiting: Back-off pulling image "registry.invalid/missing:2": ErrImagePull: failed to pull and unpack image "registry.invalid/missing:2": failed to resolve reference "registry.invalid/missing:2": <cause>'
  - 'container init waiting: failed to pull and unpack image "registry.invalid/missing:2": failed to resolve reference "registry.invalid/missing:2": <cause>'
  - 'event BackOff spec.initContainers{init}: Back-off pulling image "registry.invalid/missing:2"'
  - 'event Failed spec.initContainers{init}: Error: ErrImagePull'
  - 'event Failed spec.initContainers{init}: Error: ImagePullBackOff'
  - 'event Failed spec.initContainers{init}: Failed to pull image "registry.invalid/missing:2": failed to pull and unpack image "registry.invalid/missing:2": failed to resolve reference "registry.invalid/missing:2": <cause>'
  - 'event Pulling spec.initContainers{init}: Pulling image "registry.invalid/missing:2"'
