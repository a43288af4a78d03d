version: 1
runs: 13
outcomes:
  - Running ready app[restarts=0] sidecar[restarts=1]
writes: [6, 6]
states:
  - state: Pending
    after: [0.01, 0.08]
  - state: Pending -Containers:ContainersNotReady -Initialized:ContainersNotInitialized -Sandbox:PodSandboxNotReady -Ready:ContainersNotReady sidecar[waiting:PodInitializing] app[waiting:PodInitializing]
    after: [0.03, 0.15]
  - state: Pending -Containers:ContainersNotReady -Initialized:ContainersNotInitialized +Sandbox -Ready:ContainersNotReady sidecar[waiting:PodInitializing] app[waiting:PodInitializing]
    after: [0.48, 0.94]
  - state: Pending -Containers:ContainersNotReady +Initialized +Sandbox -Ready:ContainersNotReady podIP sidecar[running started ready] app[waiting:PodInitializing]
    after: [0.55, 1.21]
  - state: Running +Containers +Initialized +Sandbox +Ready podIP sidecar[running started ready] app[running started ready]
    after: [0.61, 1.48]
otherStates:
  - Running +Containers +Initialized +Sandbox +Ready podIP sidecar[running started ready restarts=1 last=terminated:Error:2] app[running started ready]
  - Running +Containers +Initialized +Sandbox +Ready podIP sidecar[running started ready restarts=1] app[running started ready]
events:
  - Normal Created spec.containers{app}
  - Normal Created spec.initContainers{sidecar}
  - Normal Killing spec.initContainers{sidecar}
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
otherFields:
  status.initContainerStatuses.lastState: terminated
  status.initContainerStatuses.lastState.terminated: containerID exitCode finishedAt reason startedAt
messages:
  - 'condition ContainersReady: containers with unready status: [app]'
  - 'condition ContainersReady: containers with unready status: [sidecar app]'
  - 'condition Initialized: containers with incomplete status: [sidecar]'
  - 'condition PodReadyToStartContainers: no pod sandbox exists'
  - 'condition Ready: containers with unready status: [app]'
  - 'condition Ready: containers with unready status: [sidecar app]'
  - 'event Created spec.containers{app}: Container created'
  - 'event Created spec.initContainers{sidecar}: Container created'
  - 'event Killing spec.initContainers{sidecar}: Init container sidecar failed liveness probe'
  - 'event Pulled spec.containers{app}: Container image "registry.k8s.io/pause:3.10.2" already present on machine and can be accessed by the pod'
  - 'event Pulled spec.initContainers{sidecar}: Container image "registry.k8s.io/e2e-test-images/agnhost:2.66.1" already present on machine and can be accessed by the pod'
  - 'event Started spec.containers{app}: Container started'
  - 'event Started spec.initContainers{sidecar}: Container started'
  - 'event Unhealthy spec.initContainers{sidecar}: Liveness probe failed: HTTP probe failed with statuscode: 500'
