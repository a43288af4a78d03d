version: 1
runs: 10
outcomes:
  - Running ready app[restarts=1]
writes: [7, 7]
states:
  - state: Pending
    after: [0.01, 0.06]
  - state: Pending -Containers:ContainersNotReady +Initialized -Sandbox:PodSandboxNotReady -Ready:ContainersNotReady app[waiting:ContainerCreating]
    after: [0.02, 0.18]
  - state: Pending -Containers:ContainersNotReady +Initialized +Sandbox -Ready:ContainersNotReady app[waiting:ContainerCreating]
    after: [0.52, 0.88]
  - state: Running +Containers +Initialized +Sandbox +Ready podIP app[running started ready]
    after: [0.61, 1.95]
  - state: Running -Containers:ContainersNotReady +Initialized -Sandbox:PodSandboxNotReady -Ready:ContainersNotReady podIP app[terminated:Error:137]
    after: [3.98, 5.37]
  - state: Running -Containers:ContainersNotReady +Initialized +Sandbox -Ready:ContainersNotReady podIP app[terminated:Error:137]
    after: [4.24, 7.74]
  - state: Running +Containers +Initialized +Sandbox +Ready podIP app[running started ready restarts=1 last=terminated:Error:137]
    after: [4.33, 8.18]
events:
  - Normal Created spec.containers{app}
  - Normal Pulled spec.containers{app}
  - Normal SandboxChanged
  - Normal Started spec.containers{app}
fields:
  status: conditions containerStatuses hostIP hostIPs observedGeneration phase podIP podIPs qosClass resources startTime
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
messages:
  - 'condition ContainersReady: containers with unready status: [app]'
  - 'condition PodReadyToStartContainers: no pod sandbox exists'
  - 'condition PodReadyToStartContainers: pod sandbox is not ready'
  - 'condition Ready: containers with unready status: [app]'
  - 'event Created spec.containers{app}: Container created'
  - 'event Pulled spec.containers{app}: Container image "busybox:1.36" already present on machine and can be accessed by the pod'
  - 'event SandboxChanged: Pod sandbox changed, it will be killed and re-created.'
  - 'event Started spec.containers{app}: Container started'
