version: 1
runs: 15
outcomes:
  - Failed unready app[restarts=1 exit=1]
writes: [8, 10]
states:
  - state: Pending
    after: [0.02, 0.09]
  - state: Pending -Containers:ContainersNotReady +Initialized -Sandbox:PodSandboxNotReady -Ready:ContainersNotReady app[waiting:ContainerCreating]
    after: [0.02, 0.15]
  - state: Pending -Containers:ContainersNotReady +Initialized +Sandbox -Ready:ContainersNotReady app[waiting:ContainerCreating]
    after: [0.46, 0.92]
  - state: Running +Containers +Initialized +Sandbox +Ready podIP app[running started ready]
    after: [0.53, 1.33]
  - state: Running -Containers:ContainersNotReady +Initialized +Sandbox -Ready:ContainersNotReady podIP app[terminated:Error:1]
    after: [4.06, 5.23]
  - state: Running +Containers +Initialized +Sandbox +Ready podIP app[running started ready restarts=1 last=terminated:Error:1]
    after: [4.31, 5.39]
  - state: Running -Containers:ContainersNotReady +Initialized +Sandbox -Ready:ContainersNotReady podIP app[terminated:Error:1 restarts=1 last=terminated:Error:1]
    after: [8.21, 9.4]
  - state: Failed -Containers:PodFailed +Initialized -Sandbox:PodSandboxNotReady -Ready:PodFailed podIP app[terminated:Error:1 restarts=1 last=terminated:Error:1]
    after: [0.18, 1.27]
  - state: gone
    after: [0.62, 1.36]
otherStates:
  - Running -Containers:PodFailed +Initialized -Sandbox:PodSandboxNotReady -Ready:PodFailed podIP app[terminated:Error:1 restarts=1 last=terminated:Error:1]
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
  - 'condition PodReadyToStartContainers: pod sandbox is not ready'
  - 'condition Ready: containers with unready status: [app]'
  - 'event BackOff spec.containers{app}: Back-off restarting failed container app in pod p_<namespace>(<uid>)'
  - 'event Created spec.containers{app}: Container created'
  - 'event Pulled spec.containers{app}: Container image "busybox:1.36" already present on machine and can be accessed by the pod'
  - 'event Started spec.containers{app}: Container started'
