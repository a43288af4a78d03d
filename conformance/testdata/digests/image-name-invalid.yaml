version: 1
runs: 12
outcomes:
  - Pending unready app[restarts=0]
writes: [4, 4]
states:
  - state: Pending
    after: [0.01, 0.03]
  - state: Pending -Containers:ContainersNotReady +Initialized -Sandbox:PodSandboxNotReady -Ready:ContainersNotReady app[waiting:ContainerCreating]
    after: [0.02, 0.06]
  - state: Pending -Containers:ContainersNotReady +Initialized +Sandbox -Ready:ContainersNotReady app[waiting:ContainerCreating]
    after: [0.46, 0.71]
  - state: Pending -Containers:ContainersNotReady +Initialized +Sandbox -Ready:ContainersNotReady podIP app[waiting:InvalidImageName]
    after: [0.59, 1.63]
events:
  - Warning Failed spec.containers{app}
  - Warning InspectFailed spec.containers{app}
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
  - 'container app waiting: Failed to apply default image tag "Not/An:Image:Name": couldn''t parse image name "Not/An:Image:Name": invalid reference format: repository name (An) must be lowercase'
  - 'event Failed spec.containers{app}: Error: InvalidImageName'
  - 'event InspectFailed spec.containers{app}: Failed to apply default image tag "Not/An:Image:Name": couldn''t parse image name "Not/An:Image:Name": invalid reference format: repository name (An) must be lowercase'
