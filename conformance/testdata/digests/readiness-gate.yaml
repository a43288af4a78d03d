version: 1
runs: 12
outcomes:
  - Running unready app[restarts=0]
writes: [8, 8]
states:
  - state: Pending
    after: [0.01, 0.02]
  - state: Pending -Containers:ContainersNotReady +Initialized -Sandbox:PodSandboxNotReady -Ready:ContainersNotReady app[waiting:ContainerCreating]
    after: [0.02, 0.06]
  - state: Pending -Containers:ContainersNotReady +Initialized +Sandbox -Ready:ContainersNotReady app[waiting:ContainerCreating]
    after: [0.45, 0.79]
  - state: Running +Containers +Initialized +Sandbox -Ready:ReadinessGatesNotReady podIP app[running started ready]
    after: [0.53, 0.88]
  - state: Running +Containers +Initialized +Sandbox -Ready:ReadinessGatesNotReady +example.com/lb podIP app[running started ready]
    after: [0.01, 0.03]
  - state: Running +Containers +Initialized +Sandbox +Ready +example.com/lb podIP app[running started ready]
    after: [0.02, 0.05]
  - state: Running +Containers +Initialized +Sandbox +Ready -example.com/lb podIP app[running started ready]
    after: [0.01, 0.04]
  - state: Running +Containers +Initialized +Sandbox -Ready:ReadinessGatesNotReady -example.com/lb podIP app[running started ready]
    after: [0.02, 0.06]
events:
  - Normal Created spec.containers{app}
  - Normal Pulled spec.containers{app}
  - Normal Started spec.containers{app}
fields:
  status: conditions containerStatuses hostIP hostIPs observedGeneration phase podIP podIPs qosClass resources startTime
  status.conditions: lastTransitionTime message observedGeneration reason status type
  status.containerStatuses: containerID image imageID lastState name ready resources restartCount started state user volumeMounts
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
  - 'condition Ready: containers with unready status: [app]'
  - 'condition Ready: corresponding condition of pod readiness gate "example.com/lb" does not exist.'
  - 'condition Ready: the status of pod readiness gate "example.com/lb" is not "True", but False'
  - 'event Created spec.containers{app}: Container created'
  - 'event Pulled spec.containers{app}: Container image "registry.k8s.io/pause:3.10.2" already present on machine and can be accessed by the pod'
  - 'event Started spec.containers{app}: Container started'
