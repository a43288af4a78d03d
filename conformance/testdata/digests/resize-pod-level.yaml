version: 1
runs: 10
outcomes:
  - Running ready app[restarts=0]
writes: [6, 6]
states:
  - state: Pending
    after: [0.01, 0.03]
  - state: Pending -Containers:ContainersNotReady +Initialized -Sandbox:PodSandboxNotReady -Ready:ContainersNotReady app[waiting:ContainerCreating]
    after: [0.02, 0.1]
  - state: Pending -Containers:ContainersNotReady +Initialized +Sandbox -Ready:ContainersNotReady app[waiting:ContainerCreating]
    after: [0.45, 0.67]
  - state: Running +Containers +Initialized +Sandbox +Ready podIP app[running started ready]
    after: [0.52, 0.98]
  - state: Running +Containers +Initialized +Sandbox +PodResizeInProgress +Ready podIP app[running started ready]
    after: [0.02, 0.27]
  - state: Running +Containers +Initialized +Sandbox +Ready podIP app[running started ready]
    earlier: 1
    after: [0.05, 0.66]
events:
  - Normal Created spec.containers{app}
  - Normal Pulled spec.containers{app}
  - Normal ResizeCompleted
  - Normal ResizeStarted
  - Normal Started spec.containers{app}
fields:
  status: allocatedResources conditions containerStatuses hostIP hostIPs observedGeneration phase podIP podIPs qosClass resources startTime
  status.allocatedResources: cpu memory
  status.conditions: lastTransitionTime observedGeneration status type
  status.containerStatuses: allocatedResources containerID image imageID lastState name ready resources restartCount started state user volumeMounts
  status.containerStatuses.allocatedResources: cpu
  status.containerStatuses.resources: limits requests
  status.containerStatuses.resources.limits: cpu memory
  status.containerStatuses.resources.requests: cpu
  status.containerStatuses.state: running
  status.containerStatuses.state.running: startedAt
  status.containerStatuses.user: linux
  status.containerStatuses.user.linux: gid supplementalGroups uid
  status.containerStatuses.volumeMounts: mountPath name readOnly recursiveReadOnly
  status.hostIPs: ip
  status.podIPs: ip
  status.resources: limits requests
  status.resources.limits: cpu memory
  status.resources.requests: cpu memory
messages:
  - 'condition ContainersReady: containers with unready status: [app]'
  - 'condition PodReadyToStartContainers: no pod sandbox exists'
  - 'condition Ready: containers with unready status: [app]'
  - 'event Created spec.containers{app}: Container created'
  - 'event Pulled spec.containers{app}: Container image "registry.k8s.io/pause:3.10.2" already present on machine and can be accessed by the pod'
  - 'event ResizeCompleted: Pod resize completed: {"containers":[{"name":"app","resources":{"limits":{"cpu":"200m"},"requests":{"cpu":"10m"}}}],"generation":2}'
  - 'event ResizeStarted: Pod resize started: {"containers":[{"name":"app","resources":{"limits":{"cpu":"200m"},"requests":{"cpu":"10m"}}}],"generation":2}'
  - 'event Started spec.containers{app}: Container started'
