version: 1
runs: 14
outcomes:
  - Running ready app[restarts=0] sidecar[restarts=0]
writes: [6, 6]
states:
  - state: Pending
    after: [0.01, 0.13]
  - state: Pending -Containers:ContainersNotReady -Initialized:ContainersNotInitialized -Sandbox:PodSandboxNotReady -Ready:ContainersNotReady sidecar[waiting:PodInitializing] app[waiting:PodInitializing]
    after: [0.03, 0.17]
  - state: Pending -Containers:ContainersNotReady -Initialized:ContainersNotInitialized +Sandbox -Ready:ContainersNotReady sidecar[waiting:PodInitializing] app[waiting:PodInitializing]
    after: [0.43, 0.84]
  - state: Pending -Containers:ContainersNotReady +Initialized +Sandbox -Ready:ContainersNotReady podIP sidecar[running started] app[waiting:PodInitializing]
    after: [0.53, 1.21]
  - state: Running -Containers:ContainersNotReady +Initialized +Sandbox -Ready:ContainersNotReady podIP sidecar[running started] app[running started ready]
    after: [0.56, 1.75]
  - state: Running +Containers +Initialized +Sandbox +Ready podIP sidecar[running started ready] app[running started ready]
    after: [8.05, 9.99]
events:
  - Normal Created spec.containers{app}
  - Normal Created spec.initContainers{sidecar}
  - Normal Pulled spec.containers{app}
  - Normal Pulled spec.initContainers{sidecar}
  - Normal Started spec.containers{app}
  - Normal Started spec.initContainers{sidecar}
  - Warning Unhealthy spec.initContainers{sidecar}
fields:
  status: conditions containerStatuses hostIP hostIPs initContainerStatuses observedGeneration phase podIP podIPs qosClass resources startTime
  status.conditions: lastTransitionTime observedGeneration status type
  status.containerStatuses: containerID image imageID lastState name ready resources restartCount started state user volumeMounts
  status.containerStatuses.state: running
  status.containerStatuses.state.running: startedAt
  status.containerStatuses.user: linux
  status.containerStatuses.user.linux: gid supplementalGroups uid
  status.containerStatuses.volumeMounts: mountPath name readOnly recursiveReadOnly
  status.hostIPs: ip
  status.initContainerStatuses: containerID image imageID lastState name ready resources restartCount started state user volumeMounts
  status.initContainerStatuses.state: running
  status.initContainerStatuses.state.running: startedAt
  status.initContainerStatuses.user: linux
  status.initContainerStatuses.user.linux: gid supplementalGroups uid
  status.initContainerStatuses.volumeMounts: mountPath name readOnly recursiveReadOnly
  status.podIPs: ip
messages:
  - 'condition ContainersReady: containers with unready status: [sidecar app]'
  - 'condition ContainersReady: containers with unready status: [sidecar]'
  - 'condition Initialized: containers with incomplete status: [sidecar]'
  - 'condition PodReadyToStartContainers: no pod sandbox exists'
  - 'condition Ready: containers with unready status: [sidecar app]'
  - 'condition Ready: containers with unready status: [sidecar]'
  - 'event Created spec.containers{app}: Container created'
  - 'event Created spec.initContainers{sidecar}: Container created'
  - 'event Pulled spec.containers{app}: Container image "registry.k8s.io/pause:3.10.2" already present on machine and can be accessed by the pod'
  - 'event Pulled spec.initContainers{sidecar}: Container image "busybox:1.36" already present on machine and can be accessed by the pod'
  - 'event Started spec.containers{app}: Container started'
  - 'event Started spec.initContainers{sidecar}: Container started'
  - 'event Unhealthy spec.initContainers{sidecar}: Readiness probe failed: cat: can''t open ''/tmp/ok'': No such file or directory\n'
