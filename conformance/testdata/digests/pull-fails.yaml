version: 1
runs: 12
outcomes:
  - Pending unready app[restarts=0]
writes: [5, 5]
states:
  - state: Pending
    after: [0.01, 0.04]
  - state: Pending -Containers:ContainersNotReady +Initialized -Sandbox:PodSandboxNotReady -Ready:ContainersNotReady app[waiting:ContainerCreating]
    after: [0.03, 0.09]
  - state: Pending -Containers:ContainersNotReady +Initialized +Sandbox -Ready:ContainersNotReady app[waiting:ContainerCreating]
    after: [0.45, 0.55]
  - state: Pending -Containers:ContainersNotReady +Initialized +Sandbox -Ready:ContainersNotReady podIP app[waiting:ErrImagePull]
    after: [0.58, 1.51]
  - state: Pending -Containers:ContainersNotReady +Initialized +Sandbox -Ready:ContainersNotReady podIP app[waiting:ImagePullBackOff]
    after: [11.95, 16.22]
events:
  - Normal BackOff spec.containers{app}
  - Normal Pulling spec.containers{app}
  - Warning Failed spec.containers{app}
fields:
  status: conditions containerStatuses hostIP hostIPs observedGeneration phase podIP podIPs qosClass resources startTime
  status.conditions: lastTransitionTime message observedGeneration reason status type
  status.containerStatuses: image imageID lastState name ready restartCount started state volumeMounts
  status.containerStatuses.state: waiting
  status.containerStatuses.state.waiting: message reason
  status.containerStatuses.volumeMounts: mountPath name readOnly recursiveReadOnly
  status.hostIPs: ip
  status.podIPs: ip
messages:
  - 'condition ContainersReady: containers with unready status: [app]'
  - 'condition PodReadyToStartContainers: no pod sandbox exists'
  - 'condition Ready: containers with unready status: [app]'
  - 'container app waiting: Back-off pulling image "registry.invalid/missing:1": ErrImagePull: failed to pull and unpack image "registry.invalid/missing:1": failed to resolve reference "registry.invalid/missing:1": <cause>'
  - 'container app waiting: failed to pull and unpack image "registry.invalid/missing:1": failed to resolve reference "registry.invalid/missing:1": <cause>'
  - 'event BackOff spec.containers{app}: Back-off pulling image "registry.invalid/missing:1"'
  - 'event Failed spec.containers{app}: Error: ErrImagePull'
  - 'event Failed spec.containers{app}: Error: ImagePullBackOff'
  - 'event Failed spec.containers{app}: Failed to pull image "registry.invalid/missing:1": failed to pull and unpack image "registry.invalid/missing:1": failed to resolve reference "registry.invalid/missing:1": <cause>'
  - 'event Pulling spec.containers{app}: Pulling image "registry.invalid/missing:1"'
