version: 1
runs: 10
outcomes:
  - Failed unready watcher[restarts=0 exit=0] work[restarts=0 exit=143]
writes: [7, 7]
states:
  - state: Pending
    after: [0.02, 0.08]
  - state: Pending -Containers:ContainersNotReady +Initialized -Sandbox:PodSandboxNotReady -Ready:ContainersNotReady watcher[waiting:ContainerCreating] work[waiting:ContainerCreating]
    after: [0.05, 0.11]
  - state: Pending -Containers:ContainersNotReady +Initialized +Sandbox -Ready:ContainersNotReady watcher[waiting:ContainerCreating] work[waiting:ContainerCreating]
    after: [0.48, 0.78]
  - state: Running +Containers +Initialized +Sandbox +Ready podIP watcher[running started ready] work[running started ready]
    after: [0.68, 1.45]
  - state: Running -Containers:ContainersNotReady +Initialized +Sandbox -Ready:ContainersNotReady podIP watcher[running started ready] work[terminated:Error:143]
    after: [4.8, 6.75]
  - state: Running -Containers:PodFailed +Initialized +Sandbox -Ready:PodFailed podIP watcher[terminated:Completed:0] work[terminated:Error:143]
    after: [7.95, 10.34]
  - state: Failed -Containers:PodFailed +Initialized -Sandbox:PodSandboxNotReady -Ready:PodFailed podIP watcher[terminated:Completed:0] work[terminated:Error:143]
    after: [9.09, 13.54]
events:
  - Normal Created spec.containers{watcher}
  - Normal Created spec.containers{work}
  - Normal Pulled spec.containers{watcher}
  - Normal Pulled spec.containers{work}
  - Normal Started spec.containers{watcher}
  - Normal Started spec.containers{work}
fields:
  status: conditions containerStatuses hostIP hostIPs observedGeneration phase podIP podIPs qosClass resources startTime
  status.conditions: lastTransitionTime message observedGeneration reason status type
  status.containerStatuses: containerID image imageID lastState name ready resources restartCount started state user volumeMounts
  status.containerStatuses.state: terminated
  status.containerStatuses.state.terminated: containerID exitCode finishedAt message reason startedAt
  status.containerStatuses.user: linux
  status.containerStatuses.user.linux: gid supplementalGroups uid
  status.containerStatuses.volumeMounts: mountPath name readOnly recursiveReadOnly
  status.hostIPs: ip
  status.podIPs: ip
messages:
  - 'condition ContainersReady: containers with unready status: [work watcher]'
  - 'condition ContainersReady: containers with unready status: [work]'
  - 'condition PodReadyToStartContainers: no pod sandbox exists'
  - 'condition PodReadyToStartContainers: pod sandbox is not ready'
  - 'condition Ready: containers with unready status: [work watcher]'
  - 'condition Ready: containers with unready status: [work]'
  - 'container watcher terminated: 1'
  - 'event Created spec.containers{watcher}: Container created'
  - 'event Created spec.containers{work}: Container created'
  - 'event Pulled spec.containers{watcher}: Container image "busybox:1.36" already present on machine and can be accessed by the pod'
  - 'event Pulled spec.containers{work}: Container image "busybox:1.36" already present on machine and can be accessed by the pod'
  - 'event Started spec.containers{watcher}: Container started'
  - 'event Started spec.containers{work}: Container started'
