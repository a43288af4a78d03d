version: 1
runs: 10
outcomes:
  - Running ready app[restarts=0] init[restarts=0 exit=0]
writes: [7, 7]
states:
  - state: Pending
    after: [0.01, 0.04]
  - state: Pending -Containers:ContainersNotReady -Initialized:ContainersNotInitialized -Sandbox:PodSandboxNotReady -Ready:ContainersNotReady init[waiting:PodInitializing] app[waiting:PodInitializing]
    after: [0.02, 0.1]
  - state: Pending -Containers:ContainersNotReady -Initialized:ContainersNotInitialized +Sandbox -Ready:ContainersNotReady init[waiting:PodInitializing] app[waiting:PodInitializing]
    after: [0.47, 1]
  - state: Pending -Containers:ContainersNotReady -Initialized:ContainersNotInitialized +Sandbox -Ready:ContainersNotReady podIP init[running started] app[waiting:PodInitializing]
    after: [0.55, 1.25]
  - state: Pending -Containers:ContainersNotReady +Initialized +Sandbox -Ready:ContainersNotReady podIP init[terminated:Completed:0 ready] app[waiting:PodInitializing]
    after: [2.8, 5.53]
  - state: Running +Containers +Initialized +Sandbox +Ready podIP init[terminated:Completed:0 ready] app[running started ready]
    after: [2.91, 5.67]
events:
  - Normal Created spec.containers{app}
  - Normal Created spec.initContainers{init}
  - Normal Pulled spec.containers{app}
  - Normal Pulled spec.initContainers{init}
  - Normal ResizeCompleted
  - Normal ResizeStarted
  - Normal Started spec.containers{app}
  - Normal Started spec.initContainers{init}
fields:
  status: allocatedResources conditions containerStatuses hostIP hostIPs initContainerStatuses observedGeneration phase podIP podIPs qosClass resources startTime
  status.allocatedResources: cpu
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
  status.initContainerStatuses: allocatedResources containerID image imageID lastState name ready resources restartCount started state user volumeMounts
  status.initContainerStatuses.allocatedResources: cpu
  status.initContainerStatuses.resources: requests
  status.initContainerStatuses.resources.requests: cpu
  status.initContainerStatuses.state: terminated
  status.initContainerStatuses.state.terminated: containerID exitCode finishedAt reason startedAt
  status.initContainerStatuses.user: linux
  status.initContainerStatuses.user.linux: gid supplementalGroups uid
  status.initContainerStatuses.volumeMounts: mountPath name readOnly recursiveReadOnly
  status.podIPs: ip
  status.resources: requests
  status.resources.requests: cpu
messages:
  - 'condition ContainersReady: containers with unready status: [app]'
  - 'condition Initialized: containers with incomplete status: [init]'
  - 'condition PodReadyToStartContainers: no pod sandbox exists'
  - 'condition Ready: containers with unready status: [app]'
  - 'event Created spec.containers{app}: Container created'
  - 'event Created spec.initContainers{init}: Container created'
  - 'event Pulled spec.containers{app}: Container image "registry.k8s.io/pause:3.10.2" already present on machine and can be accessed by the pod'
  - 'event Pulled spec.initContainers{init}: Container image "busybox:1.36" already present on machine and can be accessed by the pod'
  - 'event ResizeCompleted: Pod resize completed: {"initContainers":[{"name":"init","resources":{"requests":{"cpu":"30m"}}}],"containers":[{"name":"app","resources":{"requests":{"cpu":"10m"}}}],"generation":2}'
  - 'event ResizeStarted: Pod resize started: {"initContainers":[{"name":"init","resources":{"requests":{"cpu":"30m"}}}],"containers":[{"name":"app","resources":{"requests":{"cpu":"10m"}}}],"generation":2}'
  - 'event Started spec.containers{app}: Container started'
  - 'event Started spec.initContainers{init}: Container started'
