version: 1
runs: 10
outcomes:
  - Running ready app[restarts=0] init[restarts=0 exit=0]
writes: [8, 8]
states:
  - state: Pending
    after: [0.01, 0.07]
  - state: Pending -Containers:ContainersNotReady -Initialized:ContainersNotInitialized -Sandbox:PodSandboxNotReady -Ready:ContainersNotReady init[waiting:PodInitializing] app[waiting:PodInitializing]
    after: [0.03, 0.1]
  - state: Pending -Containers:ContainersNotReady -Initialized:ContainersNotInitialized +Sandbox -Ready:ContainersNotReady init[waiting:PodInitializing] app[waiting:PodInitializing]
    after: [0.46, 0.97]
  - state: Pending -Containers:ContainersNotReady -Initialized:ContainersNotInitialized +Sandbox -Ready:ContainersNotReady podIP init[running started] app[waiting:PodInitializing]
    after: [0.55, 1.08]
  - state: Pending -Containers:ContainersNotReady +Initialized +Sandbox -Ready:ContainersNotReady podIP init[terminated:Completed:0 ready] app[waiting:PodInitializing]
    after: [3.3, 4.44]
  - state: Running +Containers +Initialized +Sandbox +Ready podIP init[terminated:Completed:0 ready] app[running started ready]
    after: [3.44, 5.81]
  - state: Running +Containers +Initialized +Sandbox +Ready podIP init[terminated:Completed:0 ready] app[running started ready] debug[waiting:PodInitializing]
    after: [0.03, 0.42]
  - state: Running +Containers +Initialized +Sandbox +Ready podIP init[terminated:Completed:0 ready] app[running started ready] debug[waiting:CreateContainerError]
    after: [0.06, 0.46]
events:
  - Normal Created spec.containers{app}
  - Normal Created spec.initContainers{init}
  - Normal Pulled spec.containers{app}
  - Normal Pulled spec.ephemeralContainers{debug}
  - Normal Pulled spec.initContainers{init}
  - Normal Started spec.containers{app}
  - Normal Started spec.initContainers{init}
  - Warning Failed spec.ephemeralContainers{debug}
fields:
  status: conditions containerStatuses ephemeralContainerStatuses hostIP hostIPs initContainerStatuses observedGeneration phase podIP podIPs qosClass resources startTime
  status.conditions: lastTransitionTime observedGeneration status type
  status.containerStatuses: containerID image imageID lastState name ready resources restartCount started state user volumeMounts
  status.containerStatuses.state: running
  status.containerStatuses.state.running: startedAt
  status.containerStatuses.user: linux
  status.containerStatuses.user.linux: gid supplementalGroups uid
  status.containerStatuses.volumeMounts: mountPath name readOnly recursiveReadOnly
  status.ephemeralContainerStatuses: image imageID lastState name ready restartCount state
  status.ephemeralContainerStatuses.state: waiting
  status.ephemeralContainerStatuses.state.waiting: message reason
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
  - 'condition Ready: containers with unready status: [app]'
  - 'container debug waiting: failed to generate container "<id>" spec: failed to generate spec opts: invalid target container: container "<id>" is not running - in state CONTAINER_EXITED'
  - 'event Created spec.containers{app}: Container created'
  - 'event Created spec.initContainers{init}: Container created'
  - 'event Failed spec.ephemeralContainers{debug}: Error: failed to generate container "<id>" spec: failed to generate spec opts: invalid target container: container "<id>" is not running - in state CONTAINER_EXITED'
  - 'event Pulled spec.containers{app}: Container image "registry.k8s.io/pause:3.10.2" already present on machine and can be accessed by the pod'
  - 'event Pulled spec.ephemeralContainers{debug}: Container image "busybox:1.36" already present on machine and can be accessed by the pod'
  - 'event Pulled spec.initContainers{init}: Container image "busybox:1.36" already present on machine and can be accessed by the pod'
  - 'event Started spec.containers{app}: Container started'
  - 'event Started spec.initContainers{init}: Container started'
