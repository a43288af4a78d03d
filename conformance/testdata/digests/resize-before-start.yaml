version: 1
runs: 10
outcomes:
  - Pending unready app[restarts=0]
writes: [5, 5]
states:
  - state: Pending
    after: [0.01, 0.05]
  - state: Pending -Containers:ContainersNotReady +Initialized -Sandbox:PodSandboxNotReady -Ready:ContainersNotReady app[waiting:ContainerCreating]
    after: [0.02, 0.11]
  - state: Pending -Containers:ContainersNotReady +Initialized +Sandbox -Ready:ContainersNotReady app[waiting:ContainerCreating]
    after: [0.45, 0.84]
  - state: Pending -Containers:ContainersNotReady +Initialized +Sandbox -Ready:ContainersNotReady podIP app[waiting:ErrImageNeverPull]
    after: [0.51, 1.73]
events:
  - Normal ResizeCompleted
  - Normal ResizeStarted
  - Warning ErrImageNeverPull spec.containers{app}
  - Warning Failed spec.containers{app}
fields:
  status: allocatedResources conditions containerStatuses hostIP hostIPs observedGeneration phase podIP podIPs qosClass resources startTime
  status.allocatedResources: cpu
  status.conditions: lastTransitionTime message observedGeneration reason status type
  status.containerStatuses: image imageID lastState name ready restartCount started state volumeMounts
  status.containerStatuses.state: waiting
  status.containerStatuses.state.waiting: message reason
  status.containerStatuses.volumeMounts: mountPath name readOnly recursiveReadOnly
  status.hostIPs: ip
  status.podIPs: ip
  status.resources: requests
  status.resources.requests: cpu
messages:
  - 'condition ContainersReady: containers with unready status: [app]'
  - 'condition PodReadyToStartContainers: no pod sandbox exists'
  - 'condition Ready: containers with unready status: [app]'
  - 'container app waiting: Container image "example.com/never-pulled:2" is not present with pull policy of Never'
  - 'event ErrImageNeverPull spec.containers{app}: Container image "example.com/never-pulled:2" is not present with pull policy of Never'
  - 'event Failed spec.containers{app}: Error: ErrImageNeverPull'
  - 'event ResizeCompleted: Pod resize completed: {"containers":[{"name":"app","resources":{"requests":{"cpu":"20m"}}}],"generation":2}'
  - 'event ResizeStarted: Pod resize started: {"containers":[{"name":"app","resources":{"requests":{"cpu":"20m"}}}],"generation":2}'
