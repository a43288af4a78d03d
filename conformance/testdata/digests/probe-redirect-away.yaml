version: 1
runs: 12
outcomes:
  - Running ready app[restarts=0]
writes: [5, 5]
states:
  - state: Pending
    after: [0.02, 0.05]
  - state: Pending -Containers:ContainersNotReady +Initialized -Sandbox:PodSandboxNotReady -Ready:ContainersNotReady app[waiting:ContainerCreating]
    after: [0.04, 0.09]
  - state: Pending -Containers:ContainersNotReady +Initialized +Sandbox -Ready:ContainersNotReady app[waiting:ContainerCreating]
    after: [0.44, 0.93]
  - state: Running -Containers:ContainersNotReady +Initialized +Sandbox -Ready:ContainersNotReady podIP app[running started]
    after: [0.48, 1.28]
  - state: Running +Containers +Initialized +Sandbox +Ready podIP app[running started ready]
    after: [3.5, 5.77]
events:
  - Normal Created spec.containers{app}
  - Normal Pulled spec.containers{app}
  - Normal Started spec.containers{app}
  - Warning ProbeWarning spec.containers{app}
fields:
  status: conditions containerStatuses hostIP hostIPs observedGeneration phase podIP podIPs qosClass resources startTime
  status.conditions: lastTransitionTime observedGeneration status type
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
  - 'event Created spec.containers{app}: Container created'
  - 'event ProbeWarning spec.containers{app}: Readiness probe warning: Probe terminated redirects, Response body: <a href="http://elsewhere.invalid/">Found</a>.\n\n'
  - 'event Pulled spec.containers{app}: Container image "registry.k8s.io/e2e-test-images/agnhost:2.66.1" already present on machine and can be accessed by the pod'
  - 'event Started spec.containers{app}: Container started'
