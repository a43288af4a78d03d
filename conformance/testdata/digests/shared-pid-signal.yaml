version: 1
runs: 10
outcomes:
  - Failed unready proxy[restarts=0 exit=143] work[restarts=0 exit=0]
writes: [7, 7]
states:
  - state: Pending
    after: [0.01, 0.08]
  - state: Pending -Containers:ContainersNotReady +Initialized -Sandbox:PodSandboxNotReady -Ready:ContainersNotReady proxy[waiting:ContainerCreating] work[waiting:ContainerCreating]
    after: [0.03, 0.23]
  - state: Pending -Containers:ContainersNotReady +Initialized +Sandbox -Ready:ContainersNotReady proxy[waiting:ContainerCreating] work[waiting:ContainerCreating]
    after: [0.47, 1]
  - state: Running +Containers +Initialized +Sandbox +Ready podIP proxy[running started ready] work[running started ready]
    after: [0.79, 2.3]
  - state: Running -Containers:ContainersNotReady +Initialized +Sandbox -Ready:ContainersNotReady podIP proxy[terminated:Error:143] work[running started ready]
    after: [4.53, 5.89]
  - state: Running -Containers:PodFailed +Initialized +Sandbox -Ready:PodFailed podIP proxy[terminated:Error:143] work[terminated:Completed:0]
    after: [8.33, 10.63]
  - state: Failed -Containers:PodFailed +Initialized -Sandbox:PodSandboxNotReady -Ready:PodFailed podIP proxy[terminated:Error:143] work[terminated:Completed:0]
    after: [9.71, 12.59]
events:
  - Normal Created spec.containers{proxy}
  - Normal Created spec.containers{work}
  - Normal Pulled spec.containers{proxy}
  - Normal Pulled spec.containers{work}
  - Normal Started spec.containers{proxy}
  - Normal Started spec.containers{work}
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
  - 'condition ContainersReady: containers with unready status: [proxy work]'
  - 'condition ContainersReady: containers with unready status: [proxy]'
  - 'condition PodReadyToStartContainers: no pod sandbox exists'
  - 'condition PodReadyToStartContainers: pod sandbox is not ready'
  - 'condition Ready: containers with unready status: [proxy work]'
  - 'condition Ready: containers with unready status: [proxy]'
  - 'event Created spec.containers{proxy}: Container created'
  - 'event Created spec.containers{work}: Container created'
  - 'event Pulled spec.containers{proxy}: Container image "busybox:1.36" already present on machine and can be accessed by the pod'
  - 'event Pulled spec.containers{work}: Container image "busybox:1.36" already present on machine and can be accessed by the pod'
  - 'event Started spec.containers{proxy}: Container started'
  - 'event Started spec.containers{work}: Container started'
