version: 1
runs: 10
outcomes:
  - Running ready app[restarts=1]
writes: [5, 6]
states:
  - state: Pending
    after: [0.01, 0.06]
  - state: Pending -Containers:ContainersNotReady +Initialized -Sandbox:PodSandboxNotReady -Ready:ContainersNotReady app[waiting:ContainerCreating]
    after: [0.02, 0.21]
  - state: Running +Containers +Initialized +Sandbox +Ready podIP app[running started ready]
    after: [0.52, 0.95]
  - state: Running +Containers +Initialized +Sandbox +PodResizeInProgress +Ready podIP app[running started ready]
    after: [0.03, 0.11]
  - state: Running +Containers +Initialized +Sandbox +Ready podIP app[running started ready restarts=1 last=terminated:Completed:0]
    after: [0.16, 0.43]
otherStates:
  - Pending -Containers:ContainersNotReady +Initialized +Sandbox -Ready:ContainersNotReady app[waiting:ContainerCreating]
events:
  - Normal Created spec.containers{app}
  - Normal Killing spec.containers{app}
  - Normal Pulled spec.containers{app}
  - Normal ResizeCompleted
  - Normal ResizeStarted
  - Normal Started spec.containers{app}
fields:
  status: allocatedResources conditions containerStatuses hostIP hostIPs observedGeneration phase podIP podIPs qosClass resources startTime
  status.allocatedResources: memory
  status.conditions: lastTransitionTime observedGeneration status type
  status.containerStatuses: containerID image imageID lastState name ready resources restartCount started state user volumeMounts
  status.containerStatuses.lastState: terminated
  status.containerStatuses.lastState.terminated: containerID exitCode finishedAt reason startedAt
  status.containerStatuses.state: running
  status.containerStatuses.state.running: startedAt
  status.containerStatuses.user: linux
  status.containerStatuses.user.linux: gid supplementalGroups uid
  status.containerStatuses.volumeMounts: mountPath name readOnly recursiveReadOnly
  status.hostIPs: ip
  status.podIPs: ip
  status.resources: limits requests
  status.resources.limits: memory
  status.resources.requests: memory
messages:
  - 'condition ContainersReady: containers with unready status: [app]'
  - 'condition PodReadyToStartContainers: no pod sandbox exists'
  - 'condition Ready: containers with unready status: [app]'
  - 'event Created spec.containers{app}: Container created'
  - 'event Killing spec.containers{app}: Container app resize requires restart'
  - 'event Pulled spec.containers{app}: Container image "registry.k8s.io/pause:3.10.2" already present on machine and can be accessed by the pod'
  - 'event ResizeCompleted: Pod resize completed: {"containers":[{"name":"app","resources":{}}],"generation":2}'
  - 'event ResizeStarted: Pod resize started: {"containers":[{"name":"app","resources":{}}],"generation":2}'
  - 'event Started spec.containers{app}: Container started'
