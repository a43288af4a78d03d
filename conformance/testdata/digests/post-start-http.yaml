version: 1
runs: 14
outcomes:
  - Running ready app[restarts=0] server[restarts=0]
writes: [6, 7]
states:
  - state: Pending
    after: [0.01, 0.04]
  - state: Pending -Containers:ContainersNotReady -Initialized:ContainersNotInitialized -Sandbox:PodSandboxNotReady -Ready:ContainersNotReady server[waiting:PodInitializing] app[waiting:PodInitializing]
    after: [0.02, 0.11]
  - state: Pending -Containers:ContainersNotReady -Initialized:ContainersNotInitialized +Sandbox -Ready:ContainersNotReady server[waiting:PodInitializing] app[waiting:PodInitializing]
    after: [0.52, 0.88]
  - state: Pending -Containers:ContainersNotReady -Initialized:ContainersNotInitialized +Sandbox -Ready:ContainersNotReady podIP server[running] app[waiting:PodInitializing]
    after: [0.59, 1.08]
  - state: Pending -Containers:ContainersNotReady +Initialized +Sandbox -Ready:ContainersNotReady podIP server[running started ready] app[waiting:PodInitializing]
    after: [3.37, 4.53]
  - state: Running +Containers +Initialized +Sandbox +Ready podIP server[running started ready] app[running started ready]
    after: [3.41, 5.27]
otherStates:
  - Pending -Containers:ContainersNotReady -Initialized:ContainersNotInitialized +Sandbox -Ready:ContainersNotReady podIP server[running started] app[waiting:PodInitializing]
events:
  - Normal Created spec.containers{app}
  - Normal Created spec.initContainers{server}
  - Normal Pulled spec.containers{app}
  - Normal Pulled spec.initContainers{server}
  - Normal Started spec.containers{app}
  - Normal Started spec.initContainers{server}
fields:
  status: conditions containerStatuses hostIP hostIPs initContainerStatuses observedGeneration phase podIP podIPs qosClass resources startTime
  status.conditions: lastTransitionTime observedGeneration status type
  status.containerStatuses: containerID image imageID lastState name ready resources restartCount started state user volumeMounts
  status.containerStatuses.state: running
  status.containerStatuses.state.running: startedAt
  status.containerStatuses.user: linux
  status.containerStatuses.user.linux: gid supplementalGroups uid
  status.containerStatuses.volumeMounts: mountPath name readOnly recursiveReadOnly
  status.hostIPs: ip
  status.initContainerStatuses: containerID image imageID lastState name ready resources restartCount started state user volumeMounts
  status.initContainerStatuses.state: running
  status.initContainerStatuses.state.running: startedAt
  status.initContainerStatuses.user: linux
  status.initContainerStatuses.user.linux: gid supplementalGroups uid
  status.initContainerStatuses.volumeMounts: mountPath name readOnly recursiveReadOnly
  status.podIPs: ip
messages:
  - 'condition ContainersReady: containers with unready status: [app]'
  - 'condition ContainersReady: containers with unready status: [server app]'
  - 'condition Initialized: containers with incomplete status: [server]'
  - 'condition PodReadyToStartContainers: no pod sandbox exists'
  - 'condition Ready: containers with unready status: [app]'
  - 'condition Ready: containers with unready status: [server app]'
  - 'event Created spec.containers{app}: Container created'
  - 'event Created spec.initContainers{server}: Container created'
  - 'event Pulled spec.containers{app}: Container image "registry.k8s.io/pause:3.10.2" already present on machine and can be accessed by the pod'
  - 'event Pulled spec.initContainers{server}: Container image "registry.k8s.io/e2e-test-images/agnhost:2.66.1" already present on machine and can be accessed by the pod'
  - 'event Started spec.containers{app}: Container started'
  - 'event Started spec.initContainers{server}: Container started'
