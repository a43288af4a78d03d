version: 1
runs: 6
outcomes:
  - Running ready app[restarts=1] init[restarts=1 exit=0]
writes: [11, 11]
states:
  - state: Pending
    after: [0.01, 0.04]
  - state: Pending -Containers:ContainersNotReady -Initialized:ContainersNotInitialized -Sandbox:PodSandboxNotReady -Ready:ContainersNotReady init[waiting:PodInitializing] app[waiting:PodInitializing]
    after: [0.02, 0.08]
  - state: Pending -Containers:ContainersNotReady -Initialized:ContainersNotInitialized +Sandbox -Ready:ContainersNotReady init[waiting:PodInitializing] app[waiting:PodInitializing]
    after: [0.46, 0.67]
  - state: Pending -Containers:ContainersNotReady -Initialized:ContainersNotInitialized +Sandbox -Ready:ContainersNotReady podIP init[running started] app[waiting:PodInitializing]
    after: [0.54, 0.9]
  - state: Pending -Containers:ContainersNotReady +Initialized +Sandbox -Ready:ContainersNotReady podIP init[terminated:Completed:0 ready] app[waiting:PodInitializing]
    after: [3.88, 4.92]
  - state: Running +Containers +Initialized +Sandbox +Ready podIP init[terminated:Completed:0 ready] app[running started ready]
    after: [3.96, 5.08]
  - state: Running -Containers:ContainersNotReady +Initialized -Sandbox:PodSandboxNotReady -Ready:ContainersNotReady init[terminated:Completed:0 ready] app[terminated:Unknown:255]
    after: [4.47, 4.78]
  - state: Running -Containers:ContainersNotReady +Initialized +Sandbox -Ready:ContainersNotReady init[terminated:Completed:0 ready] app[terminated:Unknown:255]
    after: [4.94, 5.38]
  - state: Pending -Containers:ContainersNotReady +Initialized +Sandbox -Ready:ContainersNotReady podIP init[running started restarts=1 last=terminated:Completed:0] app[terminated:Unknown:255]
    after: [5.03, 5.58]
  - state: Running -Containers:ContainersNotReady +Initialized +Sandbox -Ready:ContainersNotReady podIP init[terminated:Completed:0 ready restarts=1 last=terminated:Completed:0] app[terminated:Unknown:255]
    after: [8.6, 8.91]
  - state: Running +Containers +Initialized +Sandbox +Ready podIP init[terminated:Completed:0 ready restarts=1 last=terminated:Completed:0] app[running started ready restarts=1 last=terminated:Unknown:255]
    after: [8.68, 9.06]
events:
  - Normal Created spec.containers{app}
  - Normal Created spec.initContainers{init}
  - Normal Pulled spec.containers{app}
  - Normal Pulled spec.initContainers{init}
  - Normal SandboxChanged
  - Normal Started spec.containers{app}
  - Normal Started spec.initContainers{init}
fields:
  status: conditions containerStatuses hostIP hostIPs initContainerStatuses observedGeneration phase podIP podIPs qosClass resources startTime
  status.conditions: lastTransitionTime observedGeneration status type
  status.containerStatuses: containerID image imageID lastState name ready resources restartCount started state user volumeMounts
  status.containerStatuses.lastState: terminated
  status.containerStatuses.lastState.terminated: containerID exitCode finishedAt reason startedAt
  status.containerStatuses.state: running
  status.containerStatuses.state.running: startedAt
  status.containerStatuses.user: linux
  status.containerStatuses.user.linux: gid supplementalGroups uid
  status.containerStatuses.volumeMounts: mountPath name readOnly recursiveReadOnly
  status.hostIPs: ip
  status.initContainerStatuses: containerID image imageID lastState name ready resources restartCount started state user volumeMounts
  status.initContainerStatuses.lastState: terminated
  status.initContainerStatuses.lastState.terminated: containerID exitCode finishedAt reason startedAt
  status.initContainerStatuses.state: terminated
  status.initContainerStatuses.state.terminated: containerID exitCode finishedAt reason startedAt
  status.initContainerStatuses.user: linux
  status.initContainerStatuses.user.linux: gid supplementalGroups uid
  status.initContainerStatuses.volumeMounts: mountPath name readOnly recursiveReadOnly
  status.podIPs: ip
messages:
  - 'condition ContainersReady: containers with unready status: [app]'
  - 'condition Initialized: containers with incomplete status: [init]'
  - 'condition PodReadyToStartContainers: no pod sandbox exists'
  - 'condition PodReadyToStartContainers: pod sandbox is not ready'
  - 'condition Ready: containers with unready status: [app]'
  - 'event Created spec.containers{app}: Container created'
  - 'event Created spec.initContainers{init}: Container created'
  - 'event Pulled spec.containers{app}: Container image "registry.k8s.io/pause:3.10.2" already present on machine and can be accessed by the pod'
  - 'event Pulled spec.initContainers{init}: Container image "busybox:1.36" already present on machine and can be accessed by the pod'
  - 'event SandboxChanged: Pod sandbox changed, it will be killed and re-created.'
  - 'event Started spec.containers{app}: Container started'
  - 'event Started spec.initContainers{init}: Container started'
