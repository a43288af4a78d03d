version: 1
runs: 10
outcomes:
  - Failed unready app[restarts=0 exit=9] init[restarts=0 exit=0]
writes: [8, 8]
states:
  - state: Pending
    after: [0.01, 0.05]
  - state: Pending -Containers:ContainersNotReady -Initialized:ContainersNotInitialized -Sandbox:PodSandboxNotReady -Ready:ContainersNotReady init[waiting:PodInitializing] app[waiting:PodInitializing]
    after: [0.03, 0.11]
  - state: Pending -Containers:ContainersNotReady -Initialized:ContainersNotInitialized +Sandbox -Ready:ContainersNotReady init[waiting:PodInitializing] app[waiting:PodInitializing]
    after: [0.5, 0.76]
  - state: Pending -Containers:ContainersNotReady -Initialized:ContainersNotInitialized +Sandbox -Ready:ContainersNotReady podIP init[running started] app[waiting:PodInitializing]
    after: [0.58, 0.92]
  - state: Pending -Containers:ContainersNotReady +Initialized +Sandbox -Ready:ContainersNotReady podIP init[terminated:Completed:0 ready] app[waiting:PodInitializing]
    after: [2.97, 4.89]
  - state: Running +Containers +Initialized +Sandbox +Ready podIP init[terminated:Completed:0 ready] app[running started ready]
    after: [3.1, 5.54]
  - state: Running -Containers:PodFailed +Initialized +Sandbox -Ready:PodFailed podIP init[terminated:Completed:0 ready] app[terminated:Error:9]
    after: [7.28, 9.37]
  - state: Failed -Containers:PodFailed +Initialized -Sandbox:PodSandboxNotReady -Ready:PodFailed podIP init[terminated:Completed:0 ready] app[terminated:Error:9]
    after: [8.68, 11.15]
events:
  - Normal Created spec.containers{app}
  - Normal Created spec.initContainers{init}
  - Normal Pulled spec.containers{app}
  - Normal Pulled spec.initContainers{init}
  - Normal Started spec.containers{app}
  - Normal Started spec.initContainers{init}
fields:
  status: conditions containerStatuses hostIP hostIPs initContainerStatuses observedGeneration phase podIP podIPs qosClass resources startTime
  status.conditions: lastTransitionTime message observedGeneration reason status type
  status.containerStatuses: containerID image imageID lastState name ready resources restartCount started state user volumeMounts
  status.containerStatuses.state: terminated
  status.containerStatuses.state.terminated: containerID exitCode finishedAt reason startedAt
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
  - 'condition Initialized: containers with incomplete status: [init]'
  - 'condition PodReadyToStartContainers: no pod sandbox exists'
  - 'condition PodReadyToStartContainers: pod sandbox is not ready'
  - 'condition Ready: containers with unready status: [app]'
  - 'event Created spec.containers{app}: Container created'
  - 'event Created spec.initContainers{init}: Container created'
  - 'event Pulled spec.containers{app}: Container image "busybox:1.36" already present on machine and can be accessed by the pod'
  - 'event Pulled spec.initContainers{init}: Container image "busybox:1.36" already present on machine and can be accessed by the pod'
  - 'event Started spec.containers{app}: Container started'
  - 'event Started spec.initContainers{init}: Container started'
