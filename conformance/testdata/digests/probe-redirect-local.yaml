version: 1
runs: 12
outcomes:
  - Running unready app[restarts=0]
writes: [6, 6]
states:
  - state: Pending
    after: [0.02, 0.04]
  - state: Pending -Containers:ContainersNotReady +Initialized -Sandbox:PodSandboxNotReady -Ready:ContainersNotReady app[waiting:ContainerCreating]
    after: [0.03, 0.11]
  - state: Pending -Containers:ContainersNotReady +Initialized +Sandbox -Ready:ContainersNotReady app[waiting:ContainerCreating]
    after: [0.46, 0.9]
  - state: Running -Containers:ContainersNotReady +Initialized +Sandbox -Ready:ContainersNotReady podIP app[running started]
    after: [0.53, 1.07]
  - state: Running +Containers +Initialized +Sandbox +Ready podIP app[running started ready]
    after: [3.39, 5.51]
  - state: Running -Containers:ContainersNotReady +Initialized +Sandbox -Ready:ContainersNotReady podIP app[running started]
    earlier: 1
    after: [12.57, 15.34]
events:
  - Normal Created spec.containers{app}
  - Normal Pulled spec.containers{app}
  - Normal Started spec.containers{app}
  - Warning Unhealthy spec.containers{app}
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
  - 'event Created spec.containers{app}: Container created'
  - 'event Pulled spec.containers{app}: Container image "registry.k8s.io/e2e-test-images/agnhost:2.66.1" already present on machine and can be accessed by the pod'
  - 'event Started spec.containers{app}: Container started'
  - 'event Unhealthy spec.containers{app}: Readiness probe failed: HTTP probe failed with statuscode: 500'
