version: 1
runs: 12
outcomes:
  - Pending unready app[restarts=0] init[restarts=2 exit=1]
writes: [10, 10]
states:
  - state: Pending
    after: [0.01, 0.02]
  - state: Pending -Containers:ContainersNotReady -Initialized:ContainersNotInitialized -Sandbox:PodSandboxNotReady -Ready:ContainersNotReady init[waiting:PodInitializing] app[waiting:PodInitializing]
    after: [0.03, 0.04]
  - state: Pending -Containers:ContainersNotReady -Initialized:ContainersNotInitialized +Sandbox -Ready:ContainersNotReady init[waiting:PodInitializing] app[waiting:PodInitializing]
    after: [0.44, 0.53]
  - state: Pending -Containers:ContainersNotReady -Initialized:ContainersNotInitialized +Sandbox -Ready:ContainersNotReady podIP init[running started] app[waiting:PodInitializing]
    after: [0.52, 0.69]
  - state: Pending -Containers:ContainersNotReady -Initialized:ContainersNotInitialized +Sandbox -Ready:ContainersNotReady podIP init[terminated:Error:1] app[waiting:PodInitializing]
    after: [3.75, 4.59]
  - state: Pending -Containers:ContainersNotReady -Initialized:ContainersNotInitialized +Sandbox -Ready:ContainersNotReady podIP init[running started restarts=1 last=terminated:Error:1] app[waiting:PodInitializing]
    after: [3.87, 4.69]
  - state: Pending -Containers:ContainersNotReady -Initialized:ContainersNotInitialized +Sandbox -Ready:ContainersNotReady podIP init[terminated:Error:1 restarts=1 last=terminated:Error:1] app[waiting:PodInitializing]
    after: [7.77, 8.6]
  - state: Pending -Containers:ContainersNotReady -Initialized:ContainersNotInitialized +Sandbox -Ready:ContainersNotReady podIP init[waiting:CrashLoopBackOff restarts=1 last=terminated:Error:1] app[waiting:PodInitializing]
    after: [17.82, 21.67]
  - state: Pending -Containers:ContainersNotReady -Initialized:ContainersNotInitialized +Sandbox -Ready:ContainersNotReady podIP init[running started restarts=2 last=terminated:Error:1] app[waiting:PodInitializing]
    after: [17.93, 21.77]
  - state: Pending -Containers:ContainersNotReady -Initialized:ContainersNotInitialized +Sandbox -Ready:ContainersNotReady podIP init[terminated:Error:1 restarts=2 last=terminated:Error:1] app[waiting:PodInitializing]
    after: [21.03, 25.38]
events:
  - Normal Created spec.initContainers{init}
  - Normal Pulled spec.initContainers{init}
  - Normal Started spec.initContainers{init}
  - Warning BackOff spec.initContainers{init}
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
  - 'condition Ready: containers with unready status: [app]'
  - 'container init waiting: back-off 10s restarting failed container=init pod=p_<namespace>(<uid>)'
  - 'event BackOff spec.initContainers{init}: Back-off restarting failed container init in pod p_<namespace>(<uid>)'
  - 'event Created spec.initContainers{init}: Container created'
  - 'event Pulled spec.initContainers{init}: Container image "busybox:1.36" already present on machine and can be accessed by the pod'
  - 'event Started spec.initContainers{init}: Container started'
