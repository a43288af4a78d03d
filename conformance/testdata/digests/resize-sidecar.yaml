version: 1
runs: 10
outcomes:
  - Running ready app[restarts=0] side[restarts=1]
writes: [7, 7]
states:
  - state: Pending
    after: [0.01, 0.05]
  - state: Pending -Containers:ContainersNotReady -Initialized:ContainersNotInitialized -Sandbox:PodSandboxNotReady -Ready:ContainersNotReady side[waiting:PodInitializing] app[waiting:PodInitializing]
    after: [0.02, 0.09]
  - state: Pending -Containers:ContainersNotReady -Initialized:ContainersNotInitialized +Sandbox -Ready:ContainersNotReady side[waiting:PodInitializing] app[waiting:PodInitializing]
    after: [0.47, 0.78]
  - state: Pending -Containers:ContainersNotReady +Initialized +Sandbox -Ready:ContainersNotReady podIP side[running started ready] app[waiting:PodInitializing]
    after: [0.56, 0.99]
  - state: Running +Containers +Initialized +Sandbox +Ready podIP side[running started ready] app[running started ready]
    after: [0.63, 1.43]
  - state: Running +Containers +Initialized +Sandbox +PodResizeInProgress +Ready podIP side[running started ready] app[running started ready]
    after: [0.03, 0.57]
  - state: Running +Containers +Initialized +Sandbox +Ready podIP side[running started ready restarts=1 last=terminated:Completed:0] app[running started ready]
    after: [0.18, 2.36]
events:
  - Normal Created spec.containers{app}
  - Normal Created spec.initContainers{side}
  - Normal Killing spec.initContainers{side}
  - Normal Pulled spec.containers{app}
  - Normal Pulled spec.initContainers{side}
  - Normal ResizeCompleted
  - Normal ResizeStarted
  - Normal Started spec.containers{app}
  - Normal Started spec.initContainers{side}
fields:
  status: allocatedResources conditions containerStatuses hostIP hostIPs initContainerStatuses observedGeneration phase podIP podIPs qosClass resources startTime
  status.allocatedResources: cpu
  status.conditions: lastTransitionTime observedGeneration status type
  status.containerStatuses: containerID image imageID lastState name ready resources restartCount started state user volumeMounts
  status.containerStatuses.state: running
  status.containerStatuses.state.running: startedAt
  status.containerStatuses.user: linux
  status.containerStatuses.user.linux: gid supplementalGroups uid
  status.containerStatuses.volumeMounts: mountPath name readOnly recursiveReadOnly
  status.hostIPs: ip
  status.initContainerStatuses: allocatedResources containerID image imageID lastState name ready resources restartCount started state user volumeMounts
  status.initContainerStatuses.allocatedResources: cpu
  status.initContainerStatuses.lastState: terminated
  status.initContainerStatuses.lastState.terminated: containerID exitCode finishedAt reason startedAt
  status.initContainerStatuses.resources: requests
  status.initContainerStatuses.resources.requests: cpu
  status.initContainerStatuses.state: running
  status.initContainerStatuses.state.running: startedAt
  status.initContainerStatuses.user: linux
  status.initContainerStatuses.user.linux: gid supplementalGroups uid
  status.initContainerStatuses.volumeMounts: mountPath name readOnly recursiveReadOnly
  status.podIPs: ip
  status.resources: requests
  status.resources.requests: cpu
messages:
  - 'condition ContainersReady: containers with unready status: [app]'
  - 'condition ContainersReady: containers with unready status: [side app]'
  - 'condition Initialized: containers with incomplete status: [side]'
  - 'condition PodReadyToStartContainers: no pod sandbox exists'
  - 'condition Ready: containers with unready status: [app]'
  - 'condition Ready: containers with unready status: [side app]'
  - 'event Created spec.containers{app}: Container created'
  - 'event Created spec.initContainers{side}: Container created'
  - 'event Killing spec.initContainers{side}: Container side resize requires restart'
  - 'event Pulled spec.containers{app}: Container image "registry.k8s.io/pause:3.10.2" already present on machine and can be accessed by the pod'
  - 'event Pulled spec.initContainers{side}: Container image "registry.k8s.io/pause:3.10.2" already present on machine and can be accessed by the pod'
  - 'event ResizeCompleted: Pod resize completed: {"initContainers":[{"name":"side","resources":{"requests":{"cpu":"20m"}}}],"containers":[{"name":"app","resources":{}}],"generation":2}'
  - 'event ResizeStarted: Pod resize started: {"initContainers":[{"name":"side","resources":{"requests":{"cpu":"20m"}}}],"containers":[{"name":"app","resources":{}}],"generation":2}'
  - 'event Started spec.containers{app}: Container started'
  - 'event Started spec.initContainers{side}: Container started'
