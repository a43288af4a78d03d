version: 1
runs: 15
outcomes:
  - Running ready app[restarts=0]
writes: [6, 6]
states:
  - state: Pending
    after: [0.01, 0.09]
  - state: Pending -Containers:ContainersNotReady +Initialized -Sandbox:PodSandboxNotReady -Ready:ContainersNotReady app[waiting:ContainerCreating]
    after: [0.02, 0.25]
  - state: Pending -Containers:ContainersNotReady +Initialized +Sandbox -Ready:ContainersNotReady app[waiting:ContainerCreating]
    after: [0.44, 0.89]
  - state: Pending -Containers:ContainersNotReady +Initialized +Sandbox -Ready:ContainersNotReady podIP app[waiting:ErrImagePull]
    after: [0.99, 1.98]
  - state: Pending -Containers:ContainersNotReady +Initialized +Sandbox -Ready:ContainersNotReady podIP app[waiting:ImagePullBackOff]
    after: [0.05, 0.12]
  - state: Running +Containers +Initialized +Sandbox +Ready podIP app[running started ready]
    after: [0.13, 0.57]
events:
  - Normal BackOff spec.containers{app}
  - Normal Created spec.containers{app}
  - Normal Pulled spec.containers{app}
  - Normal Pulling spec.containers{app}
  - Normal Started spec.containers{app}
  - Warning Failed spec.containers{app}
fields:
  status: conditions containerStatuses hostIP hostIPs observedGeneration phase podIP podIPs qosClass resources startTime
  status.conditions: lastTransitionTime observedGeneration status type
  status.containerStatuses: containerID image imageID lastState name ready resources restartCount started state user volumeMounts
  status.containerStatuses.state: running
  status.containerStatuses.state.running: startedAt
  status.containerStatuses.user: linux
  status.containerStatuses.user.linux: gid supplementalGroups uid
  status.containerStatuses.volumeMounts: mountPath name readOnly recursiveReadOnly
  status.hostIPs: ip
  status.podIPs: ip
messages:
  - 'condition ContainersReady: containers with unready status: [app]'
  - 'condition PodReadyToStartContainers: no pod sandbox exists'
  - 'condition Ready: containers with unready status: [app]'
  - 'container app waiting: Back-off pulling image "registry.invalid/missing:3": ErrImagePull: failed to pull and unpack image "registry.invalid/missing:3": failed to resolve reference "registry.invalid/missing:3": <cause>'
  - 'container app waiting: failed to pull and unpack image "registry.invalid/missing:3": failed to resolve reference "registry.invalid/missing:3": <cause>'
  - 'event BackOff spec.containers{app}: Back-off pulling image "registry.invalid/missing:3"'
  - 'event Created spec.containers{app}: Container created'
  - 'event Failed spec.containers{app}: Error: ErrImagePull'
  - 'event Failed spec.containers{app}: Error: ImagePullBackOff'
  - 'event Failed spec.containers{app}: Failed to pull image "registry.invalid/missing:3": failed to pull and unpack image "registry.invalid/missing:3": failed to resolve reference "registry.invalid/missing:3": <cause>'
  - 'event Pulled spec.containers{app}: Container image "registry.k8s.io/pause:3.10.2" already present on machine and can be accessed by the pod'
  - 'event Pulling spec.containers{app}: Pulling image "registry.invalid/missing:3"'
  - 'event Started spec.containers{app}: Container started'
