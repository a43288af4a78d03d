version: 1
runs: 10
outcomes:
  - Running ready app[restarts=0] side[restarts=1]
writes: [7, 7]
states:
  - state: Pending
    after: [0.01, 0.1]
  - state: Pending -Containers:ContainersNotReady -Initialized:ContainersNotInitialized -Sandbox:PodSandboxNotReady -Ready:ContainersNotReady side[waiting:PodInitializing] app[waiting:PodInitializing]
    after: [0.02, 0.22]
  - state: Pending -Containers:ContainersNotReady -Initialized:ContainersNotInitialized +Sandbox -Ready:ContainersNotReady side[waiting:PodInitializing] app[waiting:PodInitializing]
    after: [0.46, 0.98]
  - state: Pending -Containers:ContainersNotReady +Initialized +Sandbox -Ready:ContainersNotReady podIP side[running started ready] app[waiting:PodInitializing]
    after: [0.53, 1.48]
  - state: Running +Containers +Initialized +Sandbox +Ready podIP side[running started ready] app[running started ready]
    after: [0.61, 1.81]
  - state: Running +Containers +Initialized +Sandbox +Ready podIP side[running started ready restarts=1 last=terminated:Completed:0] app[running started ready]
    after: [0.14, 1.59]
events:
  - Normal Created spec.containers{app}
  - Normal Created spec.initContainers{side}
  - Normal Killing spec.initContainers{side}
  - Normal Pulled spec.containers{app}
  - Normal Pulled spec.initContainers{side}
  - Normal Started spec.containers{app}
  - Normal Started spec.initContainers{side}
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
  status.initContainerStatuses.lastState: terminated
  status.initContainerStatuses.lastState.terminated: containerID exitCode finishedAt reason startedAt
  status.initContainerStatuses.state: running
  status.initContainerStatuses.state.running: startedAt
  status.initContainerStatuses.user: linux
  status.initContainerStatuses.user.linux: gid supplementalGroups uid
  status.initContainerStatuses.volumeMounts: mountPath name readOnly recursiveReadOnly
  status.podIPs: ip
messages:
  - 'condition ContainersReady: containers with unready status: [app]'
  - 'condition ContainersReady: containers with unready status: [side app]'
  - 'condition Initialized: containers with incomplete status: [side]'
  - 'condition PodReadyToStartContainers: no pod sandbox exists'
  - 'condition Ready: containers with unready status: [app]'
  - 'condition Ready: containers with unready status: [side app]'
  - 'event Created spec.containers{app}: Container created'
  - 'event Created spec.initContainers{side}: Container created'
  - 'event Killing spec.initContainers{side}: Init container side definition changed'
  - 'event Pulled spec.containers{app}: Container image "registry.k8s.io/pause:3.10.2" already present on machine and can be accessed by the pod'
  - 'event Pulled spec.initContainers{side}: Container image "registry.k8s.io/e2e-test-images/agnhost:2.66.1" already present on machine and can be accessed by the pod'
  - 'event Pulled spec.initContainers{side}: Container image "registry.k8s.io/pause:3.10.2" already present on machine and can be accessed by the pod'
  - 'event Started spec.containers{app}: Container started'
  - 'event Started spec.initContainers{side}: Container started'
