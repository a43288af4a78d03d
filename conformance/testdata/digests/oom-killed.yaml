version: 1
runs: 13
outcomes:
  - Failed unready app[restarts=0 exit=137]
writes: [6, 7]
states:
  - state: Pending
    after: [0.01, 0.1]
  - state: Pending -Containers:ContainersNotReady +Initialized -Sandbox:PodSandboxNotReady -Ready:ContainersNotReady app[waiting:ContainerCreating]
    after: [0.02, 0.2]
  - state: Pending -Containers:ContainersNotReady +Initialized +Sandbox -Ready:ContainersNotReady app[waiting:ContainerCreating]
    after: [0.44, 0.93]
  - state: Running +Containers +Initialized +Sandbox +Ready podIP app[running started ready]
    after: [0.5, 1.38]
  - state: Running -Containers:PodFailed +Initialized +Sandbox -Ready:PodFailed podIP app[terminated:OOMKilled:137]
    after: [3.99, 4.9]
  - state: Failed -Containers:PodFailed +Initialized -Sandbox:PodSandboxNotReady -Ready:PodFailed podIP app[terminated:OOMKilled:137]
    after: [5.21, 6.31]
events:
  - Normal Created spec.containers{app}
  - Normal Pulled spec.containers{app}
  - Normal Started spec.containers{app}
fields:
  status: allocatedResources conditions containerStatuses hostIP hostIPs observedGeneration phase podIP podIPs qosClass resources startTime
  status.allocatedResources: memory
  status.conditions: lastTransitionTime message observedGeneration reason status type
  status.containerStatuses: allocatedResources containerID image imageID lastState name ready resources restartCount started state user volumeMounts
  status.containerStatuses.allocatedResources: memory
  status.containerStatuses.resources: limits requests
  status.containerStatuses.resources.limits: memory
  status.containerStatuses.resources.requests: memory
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
messages:
  - 'condition ContainersReady: containers with unready status: [app]'
  - 'condition PodReadyToStartContainers: no pod sandbox exists'
  - 'condition PodReadyToStartContainers: pod sandbox is not ready'
  - 'condition Ready: containers with unready status: [app]'
  - 'event Created spec.containers{app}: Container created'
  - 'event Pulled spec.containers{app}: Container image "busybox:1.36" already present on machine and can be accessed by the pod'
  - 'event Started spec.containers{app}: Container started'
