version: 1
runs: 10
outcomes:
  - Pending unready app[restarts=0]
writes: [4, 4]
states:
  - state: Pending
    after: [0.01, 0.07]
  - state: Pending -Containers:ContainersNotReady +Initialized -Sandbox:PodSandboxNotReady -Ready:ContainersNotReady app[waiting:ContainerCreating]
    after: [0.02, 0.18]
  - state: Pending -Containers:ContainersNotReady +Initialized +Sandbox -Ready:ContainersNotReady app[waiting:ContainerCreating]
    after: [0.44, 0.78]
  - state: Pending -Containers:ContainersNotReady +Initialized +Sandbox -Ready:ContainersNotReady podIP app[waiting:ErrImagePull]
    after: [0.66, 1.64]
events:
  - Normal BackOff spec.containers{app}
  - Normal Pulling spec.containers{app}
  - Warning Failed spec.containers{app}
  - Warning FailedToRetrieveImagePullSecret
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
  - 'container app waiting: failed to pull and unpack image "registry.invalid/missing:4": failed to resolve reference "registry.invalid/missing:4": <cause>'
  - 'event BackOff spec.containers{app}: Back-off pulling image "registry.invalid/missing:4"'
  - 'event Failed spec.containers{app}: Error: ErrImagePull'
  - 'event Failed spec.containers{app}: Error: ImagePullBackOff'
  - 'event Failed spec.containers{app}: Failed to pull image "registry.invalid/missing:4": failed to pull and unpack image "registry.invalid/missing:4": failed to resolve reference "registry.invalid/missing:4": <cause>'
  - 'event FailedToRetrieveImagePullSecret: Unable to retrieve some image pull secrets (absent); attempting to pull the image may not succeed.'
  - 'event Pulling spec.containers{app}: Pulling image "registry.invalid/missing:4"'
