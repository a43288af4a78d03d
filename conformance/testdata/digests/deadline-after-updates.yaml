version: 1
runs: 21
outcomes:
  - Failed unready app0[restarts=0 exit=0] app1[restarts=0 exit=137]
writes: [7, 9]
states:
  - state: Pending
    after: [0.01, 0.1]
  - state: Pending -Containers:ContainersNotReady +Initialized -Sandbox:PodSandboxNotReady -Ready:ContainersNotReady app0[waiting:ContainerCreating] app1[waiting:ContainerCreating]
    after: [0.03, 0.17]
  - state: Pending -Containers:ContainersNotReady +Initialized +Sandbox -Ready:ContainersNotReady app0[waiting:ContainerCreating] app1[waiting:ContainerCreating]
    after: [0.46, 0.88]
  - state: Running -Containers:ContainersNotReady +Initialized +Sandbox -Ready:ContainersNotReady podIP app0[running started ready] app1[running]
    after: [0.65, 1.36]
  - state: Running +Containers +Initialized +Sandbox +Ready podIP app0[running started ready] app1[running started ready]
    after: [4.4, 4.83]
  - state: Running -Containers:PodFailed +Initialized +Sandbox -Ready:PodFailed podIP app0[running started ready] app1[running started ready]
    after: [0.03, 0.15]
  - state: Failed:DeadlineExceeded -Containers:PodFailed +Initialized -Sandbox:PodSandboxNotReady -Ready:PodFailed podIP app0[terminated:Completed:0] app1[terminated:Error:137]
    after: [3.63, 5.4]
otherStates:
  - Running -Containers:ContainersNotReady +Initialized +Sandbox -Ready:ContainersNotReady podIP app0[running started ready] app1[running started]
events:
  - Normal Created spec.containers{app0}
  - Normal Created spec.containers{app1}
  - Normal DeadlineExceeded
  - Normal Killing spec.containers{app0}
  - Normal Killing spec.containers{app1}
  - Normal Pulled spec.containers{app0}
  - Normal Pulled spec.containers{app1}
  - Normal Started spec.containers{app0}
  - Normal Started spec.containers{app1}
fields:
  status: allocatedResources conditions containerStatuses hostIP hostIPs message observedGeneration phase podIP podIPs qosClass reason resources startTime
  status.allocatedResources: cpu memory
  status.conditions: lastTransitionTime message observedGeneration reason status type
  status.containerStatuses: allocatedResources containerID image imageID lastState name ready resources restartCount started state user volumeMounts
  status.containerStatuses.allocatedResources: cpu memory
  status.containerStatuses.resources: limits requests
  status.containerStatuses.resources.limits: memory
  status.containerStatuses.resources.requests: cpu memory
  status.containerStatuses.state: terminated
  status.containerStatuses.state.terminated: containerID exitCode finishedAt reason startedAt
  status.containerStatuses.user: linux
  status.containerStatuses.user.linux: gid supplementalGroups uid
  status.containerStatuses.volumeMounts: mountPath name readOnly recursiveReadOnly
  status.hostIPs: ip
  status.podIPs: ip
  status.resources: requests
  status.resources.requests: memory
otherFields:
  status.resources: limits
  status.resources.limits: memory
  status.resources.requests: cpu
messages:
  - 'condition ContainersReady: containers with unready status: [app0 app1]'
  - 'condition ContainersReady: containers with unready status: [app1]'
  - 'condition PodReadyToStartContainers: no pod sandbox exists'
  - 'condition PodReadyToStartContainers: pod sandbox is not ready'
  - 'condition Ready: containers with unready status: [app0 app1]'
  - 'condition Ready: containers with unready status: [app1]'
  - 'event Created spec.containers{app0}: Container created'
  - 'event Created spec.containers{app1}: Container created'
  - 'event DeadlineExceeded: Pod was active on the node longer than the specified deadline'
  - 'event Killing spec.containers{app0}: Stopping container app0'
  - 'event Killing spec.containers{app1}: Stopping container app1'
  - 'event Pulled spec.containers{app0}: Container image "busybox:1.36" already present on machine and can be accessed by the pod'
  - 'event Pulled spec.containers{app1}: Container image "busybox:1.36" already present on machine and can be accessed by the pod'
  - 'event Started spec.containers{app0}: Container started'
  - 'event Started spec.containers{app1}: Container started'
  - 'pod: Pod was active on the node longer than the specified deadline'
