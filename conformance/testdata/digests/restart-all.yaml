version: 1
runs: 13
outcomes:
  - Running ready app[restarts=1] init[restarts=1 exit=0] other[restarts=1]
writes: [10, 11]
states:
  - state: Pending
    after: [0.01, 0.08]
  - state: Pending -AllContainersRestarting -Containers:ContainersNotReady -Initialized:ContainersNotInitialized -Sandbox:PodSandboxNotReady -Ready:ContainersNotReady init[waiting:PodInitializing] app[waiting:PodInitializing] other[waiting:PodInitializing]
    after: [0.03, 0.16]
  - state: Pending -AllContainersRestarting -Containers:ContainersNotReady -Initialized:ContainersNotInitialized +Sandbox -Ready:ContainersNotReady init[waiting:PodInitializing] app[waiting:PodInitializing] other[waiting:PodInitializing]
    after: [0.48, 0.85]
  - state: Pending -AllContainersRestarting -Containers:ContainersNotReady -Initialized:ContainersNotInitialized +Sandbox -Ready:ContainersNotReady podIP init[running started] app[waiting:PodInitializing] other[waiting:PodInitializing]
    after: [0.54, 1.29]
  - state: Pending -AllContainersRestarting -Containers:ContainersNotReady +Initialized +Sandbox -Ready:ContainersNotReady podIP init[terminated:Completed:0 ready] app[waiting:PodInitializing] other[waiting:PodInitializing]
    after: [3.9, 4.91]
  - state: Running -AllContainersRestarting +Containers +Initialized +Sandbox +Ready podIP init[terminated:Completed:0 ready] app[running started ready] other[running started ready]
    after: [4.04, 6.01]
  - state: Running +AllContainersRestarting:RestartAllContainersStarted -Containers:ContainersNotReady +Initialized +Sandbox -Ready:ContainersNotReady podIP init[terminated:Completed:0 ready] app[terminated:Error:42] other[running started ready]
    after: [8.98, 10.53]
  - state: Pending -AllContainersRestarting -Containers:ContainersNotReady +Initialized +Sandbox -Ready:ContainersNotReady podIP init[running started restarts=1 last=terminated:RestartingAllContainers:137] app[waiting:PodInitializing restarts=1 last=terminated:RestartingAllContainers:137] other[waiting:PodInitializing restarts=1 last=terminated:RestartingAllContainers:137]
    after: [9.11, 11.72]
  - state: Running -AllContainersRestarting -Containers:ContainersNotReady +Initialized +Sandbox -Ready:ContainersNotReady podIP init[terminated:Completed:0 ready restarts=1 last=terminated:RestartingAllContainers:137] app[waiting:PodInitializing restarts=1 last=terminated:RestartingAllContainers:137] other[waiting:PodInitializing restarts=1 last=terminated:RestartingAllContainers:137]
    after: [13.24, 15.72]
  - state: Running -AllContainersRestarting +Containers +Initialized +Sandbox +Ready podIP init[terminated:Completed:0 ready restarts=1 last=terminated:RestartingAllContainers:137] app[running started ready restarts=1 last=terminated:RestartingAllContainers:137] other[running started ready restarts=1 last=terminated:RestartingAllContainers:137]
    after: [13.29, 16.12]
otherStates:
  - Running -AllContainersRestarting -Containers:ContainersNotReady +Initialized +Sandbox -Ready:ContainersNotReady podIP init[waiting:RestartingAllContainers ready restarts=1 last=terminated:RestartingAllContainers:137] app[waiting:RestartingAllContainers restarts=1 last=terminated:RestartingAllContainers:137] other[waiting:RestartingAllContainers restarts=1 last=terminated:RestartingAllContainers:137]
events:
  - Normal Created spec.containers{app}
  - Normal Created spec.containers{other}
  - Normal Created spec.initContainers{init}
  - Normal Killing spec.containers{other}
  - Normal Pulled spec.containers{app}
  - Normal Pulled spec.containers{other}
  - Normal Pulled spec.initContainers{init}
  - Normal Started spec.containers{app}
  - Normal Started spec.containers{other}
  - Normal Started spec.initContainers{init}
fields:
  status: conditions containerStatuses hostIP hostIPs initContainerStatuses observedGeneration phase podIP podIPs qosClass resources startTime
  status.conditions: lastTransitionTime observedGeneration status type
  status.containerStatuses: containerID image imageID lastState name ready resources restartCount started state user volumeMounts
  status.containerStatuses.lastState: terminated
  status.containerStatuses.lastState.terminated: exitCode message reason
  status.containerStatuses.state: running
  status.containerStatuses.state.running: startedAt
  status.containerStatuses.user: linux
  status.containerStatuses.user.linux: gid supplementalGroups uid
  status.containerStatuses.volumeMounts: mountPath name readOnly recursiveReadOnly
  status.hostIPs: ip
  status.initContainerStatuses: containerID image imageID lastState name ready resources restartCount started state user volumeMounts
  status.initContainerStatuses.lastState: terminated
  status.initContainerStatuses.lastState.terminated: exitCode message reason
  status.initContainerStatuses.state: terminated
  status.initContainerStatuses.state.terminated: containerID exitCode finishedAt reason startedAt
  status.initContainerStatuses.user: linux
  status.initContainerStatuses.user.linux: gid supplementalGroups uid
  status.initContainerStatuses.volumeMounts: mountPath name readOnly recursiveReadOnly
  status.podIPs: ip
messages:
  - 'condition AllContainersRestarting: container exited with restart policy rule'
  - 'condition ContainersReady: containers with unready status: [app other]'
  - 'condition ContainersReady: containers with unready status: [app]'
  - 'condition Initialized: containers with incomplete status: [init]'
  - 'condition PodReadyToStartContainers: no pod sandbox exists'
  - 'condition Ready: containers with unready status: [app other]'
  - 'condition Ready: containers with unready status: [app]'
  - 'container app last terminated: The container is removed because RestartAllContainers in place'
  - 'container init last terminated: The container is removed because RestartAllContainers in place'
  - 'container other last terminated: The container is removed because RestartAllContainers in place'
  - 'event Created spec.containers{app}: Container created'
  - 'event Created spec.containers{other}: Container created'
  - 'event Created spec.initContainers{init}: Container created'
  - 'event Killing spec.containers{other}: killing'
  - 'event Pulled spec.containers{app}: Container image "busybox:1.36" already present on machine and can be accessed by the pod'
  - 'event Pulled spec.containers{other}: Container image "registry.k8s.io/pause:3.10.2" already present on machine and can be accessed by the pod'
  - 'event Pulled spec.initContainers{init}: Container image "busybox:1.36" already present on machine and can be accessed by the pod'
  - 'event Started spec.containers{app}: Container started'
  - 'event Started spec.containers{other}: Container started'
  - 'event Started spec.initContainers{init}: Container started'
