version: 1
runs: 13
outcomes:
  - Running ready a[restarts=0] b[restarts=0]
writes: [4, 4]
states:
  - state: Pending
    after: [0.02, 0.11]
  - state: Pending -Containers:ContainersNotReady +Initialized -Sandbox:PodSandboxNotReady -Ready:ContainersNotReady a[waiting:ContainerCreating] b[waiting:ContainerCreating]
    after: [0.04, 0.19]
  - state: Pending -Containers:ContainersNotReady +Initialized +Sandbox -Ready:ContainersNotReady a[waiting:ContainerCreating] b[waiting:ContainerCreating]
    after: [0.5, 0.95]
  - state: Running +Containers +Initialized +Sandbox +Ready podIP a[running started ready] b[running started ready]
    after: [0.65, 1.87]
events:
  - Normal Created spec.containers{a}
  - Normal Created spec.containers{b}
  - Normal Pulled spec.containers{a}
  - Normal Pulled spec.containers{b}
  - Normal Started spec.containers{a}
  - Normal Started spec.containers{b}
fields:
  status: allocatedResources conditions containerStatuses hostIP hostIPs observedGeneration phase podIP podIPs qosClass resources startTime
  status.allocatedResources: cpu memory
  status.conditions: lastTransitionTime observedGeneration status type
  status.containerStatuses: allocatedResources containerID image imageID lastState name ready resources restartCount started state user volumeMounts
  status.containerStatuses.allocatedResources: cpu
  status.containerStatuses.resources: requests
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
  - 'condition ContainersReady: containers with unready status: [a b]'
  - 'condition PodReadyToStartContainers: no pod sandbox exists'
  - 'condition Ready: containers with unready status: [a b]'
  - 'event Created spec.containers{a}: Container created'
  - 'event Created spec.containers{b}: Container created'
  - 'event Pulled spec.containers{a}: Container image "registry.k8s.io/pause:3.10.2" already present on machine and can be accessed by the pod'
  - 'event Pulled spec.containers{b}: Container image "registry.k8s.io/pause:3.10.2" already present on machine and can be accessed by the pod'
  - 'event Started spec.containers{a}: Container started'
  - 'event Started spec.containers{b}: Container started'
