version: 1
runs: 12
outcomes:
  - Running ready app[restarts=0] first[restarts=0 exit=0] second[restarts=0 exit=0]
writes: [8, 8]
states:
  - state: Pending
    after: [0.02, 0.05]
  - state: Pending -Containers:ContainersNotReady -Initialized:ContainersNotInitialized -Sandbox:PodSandboxNotReady -Ready:ContainersNotReady first[waiting:PodInitializing] second[waiting:PodInitializing] app[waiting:PodInitializing]
    after: [0.03, 0.14]
  - state: Pending -Containers:ContainersNotReady -Initialized:ContainersNotInitialized +Sandbox -Ready:ContainersNotReady first[waiting:PodInitializing] second[waiting:PodInitializing] app[waiting:PodInitializing]
    after: [0.44, 0.78]
  - state: Pending -Containers:ContainersNotReady -Initialized:ContainersNotInitialized +Sandbox -Ready:ContainersNotReady podIP first[running started] second[waiting:PodInitializing] app[waiting:PodInitializing]
    after: [0.55, 0.94]
  - state: Pending -Containers:ContainersNotReady -Initialized:ContainersNotInitialized +Sandbox -Ready:ContainersNotReady podIP first[terminated:Completed:0 ready] second[waiting:PodInitializing] app[waiting:PodInitializing]
    after: [3.7, 4.93]
  - state: Pending -Containers:ContainersNotReady -Initialized:ContainersNotInitialized +Sandbox -Ready:ContainersNotReady podIP first[terminated:Completed:0 ready] second[running started] app[waiting:PodInitializing]
    after: [3.86, 5.05]
  - state: Pending -Containers:ContainersNotReady +Initialized +Sandbox -Ready:ContainersNotReady podIP first[terminated:Completed:0 ready] second[terminated:Completed:0 ready] app[waiting:PodInitializing]
    after: [7.71, 9.06]
  - state: Running +Containers +Initialized +Sandbox +Ready podIP first[terminated:Completed:0 ready] second[terminated:Completed:0 ready] app[running started ready]
    after: [8.04, 9.21]
events:
  - Normal Created spec.containers{app}
  - Normal Created spec.initContainers{first}
  - Normal Created spec.initContainers{second}
  - Normal Pulled spec.containers{app}
  - Normal Pulled spec.initContainers{first}
  - Normal Pulled spec.initContainers{second}
  - Normal Started spec.containers{app}
  - Normal Started spec.initContainers{first}
  - Normal Started spec.initContainers{second}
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
  status.initContainerStatuses.state: terminated
  status.initContainerStatuses.state.terminated: containerID exitCode finishedAt reason startedAt
  status.initContainerStatuses.user: linux
  status.initContainerStatuses.user.linux: gid supplementalGroups uid
  status.initContainerStatuses.volumeMounts: mountPath name readOnly recursiveReadOnly
  status.podIPs: ip
messages:
  - 'condition ContainersReady: containers with unready status: [app]'
  - 'condition Initialized: containers with incomplete status: [first second]'
  - 'condition Initialized: containers with incomplete status: [second]'
  - 'condition PodReadyToStartContainers: no pod sandbox exists'
  - 'condition Ready: containers with unready status: [app]'
  - 'event Created spec.containers{app}: Container created'
  - 'event Created spec.initContainers{first}: Container created'
  - 'event Created spec.initContainers{second}: Container created'
  - 'event Pulled spec.containers{app}: Container image "registry.k8s.io/pause:3.10.2" already present on machine and can be accessed by the pod'
  - 'event Pulled spec.initContainers{first}: Container image "busybox:1.36" already present on machine and can be accessed by the pod'
  - 'event Pulled spec.initContainers{second}: Container image "busybox:1.36" already present on machine and can be accessed by the pod'
  - 'event Started spec.containers{app}: Container started'
  - 'event Started spec.initContainers{first}: Container started'
  - 'event Started spec.initContainers{second}: Container started'
