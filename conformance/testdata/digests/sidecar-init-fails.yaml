version: 1
runs: 10
outcomes:
  - Failed unready app[restarts=0] init[restarts=0 exit=2] side[restarts=0 exit=0]
writes: [7, 7]
states:
  - state: Pending
    after: [0.01, 0.1]
  - state: Pending -Containers:ContainersNotReady -Initialized:ContainersNotInitialized -Sandbox:PodSandboxNotReady -Ready:ContainersNotReady side[waiting:PodInitializing] init[waiting:PodInitializing] app[waiting:PodInitializing]
    after: [0.02, 0.18]
  - state: Pending -Containers:ContainersNotReady -Initialized:ContainersNotInitialized +Sandbox -Ready:ContainersNotReady side[waiting:PodInitializing] init[waiting:PodInitializing] app[waiting:PodInitializing]
    after: [0.48, 0.86]
  - state: Pending -Containers:ContainersNotReady -Initialized:ContainersNotInitialized +Sandbox -Ready:ContainersNotReady podIP side[running started ready] init[waiting:PodInitializing] app[waiting:PodInitializing]
    after: [0.56, 1.19]
  - state: Pending -Containers:ContainersNotReady -Initialized:ContainersNotInitialized +Sandbox -Ready:ContainersNotReady podIP side[running started ready] init[running started] app[waiting:PodInitializing]
    after: [0.64, 2.01]
  - state: Pending -Containers:PodFailed -Initialized:ContainersNotInitialized +Sandbox -Ready:PodFailed podIP side[running started ready] init[terminated:Error:2] app[waiting:PodInitializing]
    after: [3.9, 5.33]
  - state: Failed -Containers:PodFailed -Initialized:ContainersNotInitialized -Sandbox:PodSandboxNotReady -Ready:PodFailed podIP side[terminated:Completed:0] init[terminated:Error:2] app[waiting:PodInitializing]
    after: [5.13, 7.79]
events:
  - Normal Created spec.initContainers{init}
  - Normal Created spec.initContainers{side}
  - Normal Killing spec.initContainers{side}
  - Normal Pulled spec.initContainers{init}
  - Normal Pulled spec.initContainers{side}
  - Normal Started spec.initContainers{init}
  - Normal Started spec.initContainers{side}
fields:
  status: conditions containerStatuses hostIP hostIPs initContainerStatuses observedGeneration phase podIP podIPs qosClass resources startTime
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
  - 'condition ContainersReady: containers with unready status: [side app]'
  - 'condition Initialized: containers with incomplete status: [init]'
  - 'condition Initialized: containers with incomplete status: [side init]'
  - 'condition PodReadyToStartContainers: no pod sandbox exists'
  - 'condition PodReadyToStartContainers: pod sandbox is not ready'
  - 'condition Ready: containers with unready status: [app]'
  - 'condition Ready: containers with unready status: [side app]'
  - 'event Created spec.initContainers{init}: Container created'
  - 'event Created spec.initContainers{side}: Container created'
  - 'event Killing spec.initContainers{side}: Stopping container side'
  - 'event Pulled spec.initContainers{init}: Container image "busybox:1.36" already present on machine and can be accessed by the pod'
  - 'event Pulled spec.initContainers{side}: Container image "registry.k8s.io/pause:3.10.2" already present on machine and can be accessed by the pod'
  - 'event Started spec.initContainers{init}: Container started'
  - 'event Started spec.initContainers{side}: Container started'
