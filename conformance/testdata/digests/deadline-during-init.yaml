version: 1
runs: 13
outcomes:
  - Failed unready app[restarts=0] init[restarts=0 exit=0]
writes: [6, 6]
states:
  - state: Pending
    after: [0.01, 0.08]
  - state: Pending -Containers:ContainersNotReady -Initialized:ContainersNotInitialized -Sandbox:PodSandboxNotReady -Ready:ContainersNotReady init[waiting:PodInitializing] app[waiting:PodInitializing]
    after: [0.02, 0.14]
  - state: Pending -Containers:ContainersNotReady -Initialized:ContainersNotInitialized +Sandbox -Ready:ContainersNotReady init[waiting:PodInitializing] app[waiting:PodInitializing]
    after: [0.46, 0.96]
  - state: Pending -Containers:ContainersNotReady -Initialized:ContainersNotInitialized +Sandbox -Ready:ContainersNotReady podIP init[running started] app[waiting:PodInitializing]
    after: [0.49, 1.75]
  - state: Pending -Containers:PodFailed -Initialized:ContainersNotInitialized +Sandbox -Ready:PodFailed podIP init[running started] app[waiting:PodInitializing]
    after: [6, 6.91]
  - state: Failed:DeadlineExceeded -Containers:PodFailed +Initialized -Sandbox:PodSandboxNotReady -Ready:PodFailed podIP init[terminated:Completed:0 ready] app[waiting:PodInitializing]
    after: [6.7, 8.15]
events:
  - Normal Created spec.initContainers{init}
  - Normal DeadlineExceeded
  - Normal Killing spec.initContainers{init}
  - Normal Pulled spec.initContainers{init}
  - Normal Started spec.initContainers{init}
fields:
  status: conditions containerStatuses hostIP hostIPs initContainerStatuses message observedGeneration phase podIP podIPs qosClass reason resources startTime
  status.conditions: lastTransitionTime message observedGeneration reason status type
  status.containerStatuses: image imageID lastState name ready restartCount started state volumeMounts
  status.containerStatuses.state: waiting
  status.containerStatuses.state.waiting: reason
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
  - 'condition Initialized: containers with incomplete status: [init]'
  - 'condition PodReadyToStartContainers: no pod sandbox exists'
  - 'condition PodReadyToStartContainers: pod sandbox is not ready'
  - 'condition Ready: containers with unready status: [app]'
  - 'event Created spec.initContainers{init}: Container created'
  - 'event DeadlineExceeded: Pod was active on the node longer than the specified deadline'
  - 'event Killing spec.initContainers{init}: Stopping container init'
  - 'event Pulled spec.initContainers{init}: Container image "registry.k8s.io/pause:3.10.2" already present on machine and can be accessed by the pod'
  - 'event Started spec.initContainers{init}: Container started'
  - 'pod: Pod was active on the node longer than the specified deadline'
