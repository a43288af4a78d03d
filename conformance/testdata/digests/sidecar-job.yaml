version: 1
runs: 12
outcomes:
  - Succeeded unready app[restarts=0 exit=0] sidecar[restarts=0 exit=0]
writes: [8, 8]
states:
  - state: Pending
    after: [0.02, 0.02]
  - state: Pending -Containers:ContainersNotReady -Initialized:ContainersNotInitialized -Sandbox:PodSandboxNotReady -Ready:ContainersNotReady sidecar[waiting:PodInitializing] app[waiting:PodInitializing]
    after: [0.03, 0.05]
  - state: Pending -Containers:ContainersNotReady -Initialized:ContainersNotInitialized +Sandbox -Ready:ContainersNotReady sidecar[waiting:PodInitializing] app[waiting:PodInitializing]
    after: [0.48, 0.59]
  - state: Pending -Containers:ContainersNotReady +Initialized +Sandbox -Ready:ContainersNotReady podIP sidecar[running started ready] app[waiting:PodInitializing]
    after: [0.57, 0.71]
  - state: Running +Containers +Initialized +Sandbox +Ready podIP sidecar[running started ready] app[running started ready]
    after: [0.65, 0.84]
  - state: Running -Containers:ContainersNotReady +Initialized +Sandbox -Ready:ContainersNotReady podIP sidecar[running started ready] app[terminated:Completed:0]
    after: [4.95, 5.81]
  - state: Running -Containers:PodCompleted +Initialized:PodCompleted -Sandbox:PodSandboxNotReady -Ready:PodCompleted podIP sidecar[terminated:Completed:0] app[terminated:Completed:0]
    after: [5.26, 6.15]
  - state: Succeeded -Containers:PodCompleted +Initialized:PodCompleted -Sandbox:PodSandboxNotReady -Ready:PodCompleted podIP sidecar[terminated:Completed:0] app[terminated:Completed:0]
    after: [6.91, 7.79]
events:
  - Normal Created spec.containers{app}
  - Normal Created spec.initContainers{sidecar}
  - Normal Killing spec.initContainers{sidecar}
  - Normal Pulled spec.containers{app}
  - Normal Pulled spec.initContainers{sidecar}
  - Normal Started spec.containers{app}
  - Normal Started spec.initContainers{sidecar}
fields:
  status: conditions containerStatuses hostIP hostIPs initContainerStatuses observedGeneration phase podIP podIPs qosClass resources startTime
  status.conditions: lastTransitionTime message observedGeneration reason status type
  status.containerStatuses: containerID image imageID lastState name ready resources restartCount started state user volumeMounts
  status.containerStatuses.state: terminated
  status.containerStatuses.state.terminated: containerID exitCode finishedAt reason startedAt
  status.containerStatuses.user: linux
  status.containerStatuses.user.linux: gid supplementalGroups uid
  status.containerStatuses.volumeMounts: mountPath name readOnly recursiveReadOnly
  status.hostIPs: ip
  status.initContainerStatuses: containerID image imageID lastState name ready resources restartCount started state user volumeMounts
  status.initContainerStatuses.state: terminated
  status.initContainerStatuses.state.terminated: containerID exitCode finishedAt reason startedAt
  status.initContainerStatuses.user: linux
  status.initContainerStatuses.user.linux: gid supplementalGroups uid
  status.initContainerStatuses.volumeMounts: mountPath name readOnly recursiveReadOnly
  status.podIPs: ip
messages:
  - 'condition ContainersReady: containers with unready status: [app]'
  - 'condition ContainersReady: containers with unready status: [sidecar app]'
  - 'condition Initialized: containers with incomplete status: [sidecar]'
  - 'condition PodReadyToStartContainers: no pod sandbox exists'
  - 'condition PodReadyToStartContainers: pod sandbox is not ready'
  - 'condition Ready: containers with unready status: [app]'
  - 'condition Ready: containers with unready status: [sidecar app]'
  - 'event Created spec.containers{app}: Container created'
  - 'event Created spec.initContainers{sidecar}: Container created'
  - 'event Killing spec.initContainers{sidecar}: Stopping container sidecar'
  - 'event Pulled spec.containers{app}: Container image "busybox:1.36" already present on machine and can be accessed by the pod'
  - 'event Pulled spec.initContainers{sidecar}: Container image "registry.k8s.io/pause:3.10.2" already present on machine and can be accessed by the pod'
  - 'event Started spec.containers{app}: Container started'
  - 'event Started spec.initContainers{sidecar}: Container started'
