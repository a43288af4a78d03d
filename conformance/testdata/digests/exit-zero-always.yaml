version: 1
runs: 14
outcomes:
  - Running unready app[restarts=2 exit=0]
writes: [10, 10]
states:
  - state: Pending
    after: [0.02, 0.04]
  - state: Pending -Containers:ContainersNotReady +Initialized -Sandbox:PodSandboxNotReady -Ready:ContainersNotReady app[waiting:ContainerCreating]
    after: [0.04, 0.13]
  - state: Pending -Containers:ContainersNotReady +Initialized +Sandbox -Ready:ContainersNotReady app[waiting:ContainerCreating]
    after: [0.45, 1]
  - state: Running +Containers +Initialized +Sandbox +Ready podIP app[running started ready]
    after: [0.51, 1.82]
  - state: Running -Containers:ContainersNotReady +Initialized +Sandbox -Ready:ContainersNotReady podIP app[terminated:Completed:0]
    after: [4.97, 6.76]
  - state: Running +Containers +Initialized +Sandbox +Ready podIP app[running started ready restarts=1 last=terminated:Completed:0]
    after: [5.14, 7.48]
  - state: Running -Containers:ContainersNotReady +Initialized +Sandbox -Ready:ContainersNotReady podIP app[terminated:Completed:0 restarts=1 last=terminated:Completed:0]
    after: [10, 11.84]
  - state: Running -Containers:ContainersNotReady +Initialized +Sandbox -Ready:ContainersNotReady podIP app[waiting:CrashLoopBackOff restarts=1 last=terminated:Completed:0]
    after: [20.14, 24.83]
  - state: Running +Containers +Initialized +Sandbox +Ready podIP app[running started ready restarts=2 last=terminated:Completed:0]
    after: [20.35, 25.71]
  - state: Running -Containers:ContainersNotReady +Initialized +Sandbox -Ready:ContainersNotReady podIP app[terminated:Completed:0 restarts=2 last=terminated:Completed:0]
    after: [25.48, 30.68]
events:
  - Normal Created spec.containers{app}
  - Normal Pulled spec.containers{app}
  - Normal Started spec.containers{app}
  - Warning BackOff spec.containers{app}
fields:
  status: conditions containerStatuses hostIP hostIPs observedGeneration phase podIP podIPs qosClass resources startTime
  status.conditions: lastTransitionTime message observedGeneration reason status type
  status.containerStatuses: containerID image imageID lastState name ready resources restartCount started state user volumeMounts
  status.containerStatuses.lastState: terminated
  status.containerStatuses.lastState.terminated: containerID exitCode finishedAt reason startedAt
  status.containerStatuses.state: terminated
  status.containerStatuses.state.terminated: containerID exitCode finishedAt reason startedAt
  status.containerStatuses.user: linux
  status.containerStatuses.user.linux: gid supplementalGroups uid
  status.containerStatuses.volumeMounts: mountPath name readOnly recursiveReadOnly
  status.hostIPs: ip
  status.podIPs: ip
messages:
  - 'condition ContainersReady: containers with unready status: [app]'
  - 'condition PodReadyToStartContainers: no pod sandbox exists'
  - 'condition Ready: containers with unready status: [app]'
  - 'container app waiting: back-off 10s restarting failed container=app pod=p_<namespace>(<uid>)'
  - 'event BackOff spec.containers{app}: Back-off restarting failed container app in pod p_<namespace>(<uid>)'
  - 'event Created spec.containers{app}: Container created'
  - 'event Pulled spec.containers{app}: Container image "busybox:1.36" already present on machine and can be accessed by the pod'
  - 'event Started spec.containers{app}: Container started'
