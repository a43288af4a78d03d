version: 1
runs: 10
outcomes:
  - Succeeded unready app[restarts=0 exit=0]
writes: [7, 7]
states:
  - state: Pending
    after: [0.01, 0.05]
  - state: Pending -Containers:ContainersNotReady +Initialized -Sandbox:PodSandboxNotReady -Ready:ContainersNotReady app[waiting:ContainerCreating]
    after: [0.02, 0.13]
  - state: Pending -Containers:ContainersNotReady +Initialized +Sandbox -Ready:ContainersNotReady app[waiting:ContainerCreating]
    after: [0.49, 0.86]
  - state: Running +Containers +Initialized +Sandbox +Ready podIP app[running started ready]
    after: [0.57, 1.12]
  - state: Running -Containers:PodCompleted +Initialized:PodCompleted +Sandbox -Ready:PodCompleted podIP app[terminated:Completed:0]
    after: [0.43, 2.08]
  - state: Succeeded -Containers:PodCompleted +Initialized:PodCompleted -Sandbox:PodSandboxNotReady -Ready:PodCompleted podIP app[terminated:Completed:0]
    after: [2.01, 3.56]
events:
  - Normal Created spec.containers{app}
  - Normal Killing spec.containers{app}
  - Normal Pulled spec.containers{app}
  - Normal Pulling spec.containers{app}
  - Normal Started spec.containers{app}
  - Warning Failed spec.containers{app}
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
  - 'condition ContainersReady: containers with unready status: [app]'
  - 'condition PodReadyToStartContainers: no pod sandbox exists'
  - 'condition PodReadyToStartContainers: pod sandbox is not ready'
  - 'condition Ready: containers with unready status: [app]'
  - 'event Created spec.containers{app}: Container created'
  - 'event Failed spec.containers{app}: Error: ErrImagePull'
  - 'event Failed spec.containers{app}: Failed to pull image "registry.invalid/missing:5": failed to pull and unpack image "registry.invalid/missing:5": failed to resolve reference "registry.invalid/missing:5": <cause>'
  - 'event Killing spec.containers{app}: Container app definition changed, will be restarted'
  - 'event Pulled spec.containers{app}: Container image "registry.k8s.io/pause:3.10.2" already present on machine and can be accessed by the pod'
  - 'event Pulling spec.containers{app}: Pulling image "registry.invalid/missing:5"'
  - 'event Started spec.containers{app}: Container started'
