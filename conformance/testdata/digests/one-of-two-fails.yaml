version: 1
runs: 12
outcomes:
  - Failed unready bad[restarts=0 exit=2] good[restarts=0 exit=0]
writes: [7, 7]
states:
  - state: Pending
    after: [0.02, 0.07]
  - state: Pending -Containers:ContainersNotReady +Initialized -Sandbox:PodSandboxNotReady -Ready:ContainersNotReady bad[waiting:ContainerCreating] good[waiting:ContainerCreating]
    after: [0.04, 0.15]
  - state: Pending -Containers:ContainersNotReady +Initialized +Sandbox -Ready:ContainersNotReady bad[waiting:ContainerCreating] good[waiting:ContainerCreating]
    after: [0.59, 0.97]
  - state: Running +Containers +Initialized +Sandbox +Ready podIP bad[running started ready] good[running started ready]
    after: [0.89, 1.84]
  - state: Running -Containers:ContainersNotReady +Initialized +Sandbox -Ready:ContainersNotReady podIP bad[terminated:Error:2] good[running started ready]
    after: [3.96, 5.04]
  - state: Running -Containers:PodFailed +Initialized +Sandbox -Ready:PodFailed podIP bad[terminated:Error:2] good[terminated:Completed:0]
    after: [9.45, 10.59]
  - state: Failed -Containers:PodFailed +Initialized -Sandbox:PodSandboxNotReady -Ready:PodFailed podIP bad[terminated:Error:2] good[terminated:Completed:0]
    after: [10.83, 12.08]
events:
  - Normal Created spec.containers{bad}
  - Normal Created spec.containers{good}
  - Normal Pulled spec.containers{bad}
  - Normal Pulled spec.containers{good}
  - Normal Started spec.containers{bad}
  - Normal Started spec.containers{good}
fields:
  status: conditions containerStatuses hostIP hostIPs observedGeneration phase podIP podIPs qosClass resources startTime
  status.conditions: lastTransitionTime message observedGeneration reason status type
  status.containerStatuses: containerID image imageID lastState name ready resources restartCount started state user volumeMounts
  status.containerStatuses.state: terminated
  status.containerStatuses.state.terminated: containerID exitCode finishedAt reason startedAt
  status.containerStatuses.user: linux
  status.containerStatuses.user.linux: gid supplementalGroups uid
  status.containerStatuses.volumeMounts: mountPath name readOnly recursiveReadOnly
  status.hostIPs: ip
  status.podIPs: ip
messages:
  - 'condition ContainersReady: containers with unready status: [bad good]'
  - 'condition ContainersReady: containers with unready status: [bad]'
  - 'condition PodReadyToStartContainers: no pod sandbox exists'
  - 'condition PodReadyToStartContainers: pod sandbox is not ready'
  - 'condition Ready: containers with unready status: [bad good]'
  - 'condition Ready: containers with unready status: [bad]'
  - 'event Created spec.containers{bad}: Container created'
  - 'event Created spec.containers{good}: Container created'
  - 'event Pulled spec.containers{bad}: Container image "busybox:1.36" already present on machine and can be accessed by the pod'
  - 'event Pulled spec.containers{good}: Container image "busybox:1.36" already present on machine and can be accessed by the pod'
  - 'event Started spec.containers{bad}: Container started'
  - 'event Started spec.containers{good}: Container started'
