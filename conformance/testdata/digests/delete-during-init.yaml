version: 1
runs: 13
outcomes:
  - Failed unready app[restarts=0] first[restarts=0 exit=137] second[restarts=0]
writes: [6, 7]
states:
  - state: Pending
    after: [0.02, 0.08]
  - state: Pending -Containers:ContainersNotReady -Initialized:ContainersNotInitialized -Sandbox:PodSandboxNotReady -Ready:ContainersNotReady first[waiting:PodInitializing] second[waiting:PodInitializing] app[waiting:PodInitializing]
    after: [0.03, 0.16]
  - state: Pending -Containers:ContainersNotReady -Initialized:ContainersNotInitialized +Sandbox -Ready:ContainersNotReady podIP first[running started] second[waiting:PodInitializing] app[waiting:PodInitializing]
    after: [0.7, 1.06]
  - state: Pending -Containers:ContainersNotReady -Initialized:ContainersNotInitialized -Sandbox:PodSandboxNotReady -Ready:ContainersNotReady podIP first[terminated:Error:137] second[waiting:PodInitializing] app[waiting:PodInitializing]
    after: [4.23, 4.67]
  - state: Failed -Containers:ContainersNotReady -Initialized:ContainersNotInitialized -Sandbox:PodSandboxNotReady -Ready:ContainersNotReady podIP first[terminated:Error:137] second[waiting:PodInitializing] app[waiting:PodInitializing]
    after: [4.7, 5.72]
  - state: gone
    after: [4.72, 5.76]
otherStates:
  - Pending -Containers:ContainersNotReady -Initialized:ContainersNotInitialized +Sandbox -Ready:ContainersNotReady first[waiting:PodInitializing] second[waiting:PodInitializing] app[waiting:PodInitializing]
events:
  - Normal Created spec.initContainers{first}
  - Normal Killing spec.initContainers{first}
  - Normal Pulled spec.initContainers{first}
  - Normal Started spec.initContainers{first}
fields:
  status: conditions containerStatuses hostIP hostIPs initContainerStatuses observedGeneration phase podIP podIPs qosClass resources startTime
  status.conditions: lastTransitionTime message observedGeneration reason status type
  status.containerStatuses: image imageID lastState name ready restartCount started state volumeMounts
  status.containerStatuses.state: waiting
  status.containerStatuses.state.waiting: reason
  status.containerStatuses.volumeMounts: mountPath name readOnly recursiveReadOnly
  status.hostIPs: ip
  status.initContainerStatuses: containerID image imageID lastState name ready resources restartCount started state user volumeMounts
  status.initContainerStatuses.state: terminated waiting
  status.initContainerStatuses.state.terminated: containerID exitCode finishedAt reason startedAt
  status.initContainerStatuses.state.waiting: reason
  status.initContainerStatuses.user: linux
  status.initContainerStatuses.user.linux: gid supplementalGroups uid
  status.initContainerStatuses.volumeMounts: mountPath name readOnly recursiveReadOnly
  status.podIPs: ip
messages:
  - 'condition ContainersReady: containers with unready status: [app]'
  - 'condition Initialized: containers with incomplete status: [first second]'
  - 'condition PodReadyToStartContainers: no pod sandbox exists'
  - 'condition PodReadyToStartContainers: pod sandbox is not ready'
  - 'condition Ready: containers with unready status: [app]'
  - 'event Created spec.initContainers{first}: Container created'
  - 'event Killing spec.initContainers{first}: Stopping container first'
  - 'event Pulled spec.initContainers{first}: Container image "busybox:1.36" already present on machine and can be accessed by the pod'
  - 'event Started spec.initContainers{first}: Container started'
