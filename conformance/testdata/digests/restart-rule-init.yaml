version: 1
runs: 10
outcomes:
  - Failed unready app[restarts=0] init[restarts=1 exit=5]
writes: [8, 8]
states:
  - state: Pending
    after: [0.01, 0.13]
  - state: Pending -Containers:ContainersNotReady -Initialized:ContainersNotInitialized -Sandbox:PodSandboxNotReady -Ready:ContainersNotReady init[waiting:PodInitializing] app[waiting:PodInitializing]
    after: [0.03, 0.22]
  - state: Pending -Containers:ContainersNotReady -Initialized:ContainersNotInitialized +Sandbox -Ready:ContainersNotReady init[waiting:PodInitializing] app[waiting:PodInitializing]
    after: [0.49, 0.88]
  - state: Pending -Containers:ContainersNotReady -Initialized:ContainersNotInitialized +Sandbox -Ready:ContainersNotReady podIP init[running started] app[waiting:PodInitializing]
    after: [0.59, 1.39]
  - state: Pending -Containers:ContainersNotReady -Initialized:ContainersNotInitialized +Sandbox -Ready:ContainersNotReady podIP init[terminated:Error:4] app[waiting:PodInitializing]
    after: [3.99, 6.09]
  - state: Pending -Containers:ContainersNotReady -Initialized:ContainersNotInitialized +Sandbox -Ready:ContainersNotReady podIP init[running started restarts=1 last=terminated:Error:4] app[waiting:PodInitializing]
    after: [4.08, 6.55]
  - state: Pending -Containers:PodFailed -Initialized:ContainersNotInitialized +Sandbox -Ready:PodFailed podIP init[terminated:Error:5 restarts=1 last=terminated:Error:4] app[waiting:PodInitializing]
    after: [8.08, 10.36]
  - state: Failed -Containers:PodFailed -Initialized:ContainersNotInitialized -Sandbox:PodSandboxNotReady -Ready:PodFailed podIP init[terminated:Error:5 restarts=1 last=terminated:Error:4] app[waiting:PodInitializing]
    after: [9.37, 12.24]
events:
  - Normal Created spec.initContainers{init}
  - Normal Pulled spec.initContainers{init}
  - Normal Started spec.initContainers{init}
fields:
  status: conditions containerStatuses hostIP hostIPs initContainerStatuses observedGeneration phase podIP podIPs qosClass resources startTime
  status.conditions: lastTransitionTime message observedGeneration reason status type
  status.containerStatuses: image imageID lastState name ready restartCount started state volumeMounts
  status.containerStatuses.state: waiting
  status.containerStatuses.state.waiting: reason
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
  - 'event Created spec.initContainers{init}: Container created'
  - 'event Pulled spec.initContainers{init}: Container image "busybox:1.36" already present on machine and can be accessed by the pod'
  - 'event Started spec.initContainers{init}: Container started'
