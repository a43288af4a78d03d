version: 1
runs: 10
outcomes:
  - Running ready app[restarts=0]
writes: [6, 9]
states:
  - state: Pending
    after: [0, 0.02]
  - state: Pending -Containers:ContainersNotReady +Initialized -Sandbox:PodSandboxNotReady -Ready:ContainersNotReady app[waiting:ContainerCreating example.com/widget=Healthy,Healthy]
    after: [0.02, 0.08]
  - state: Pending -Containers:ContainersNotReady +Initialized +Sandbox -Ready:ContainersNotReady app[waiting:ContainerCreating example.com/widget=Healthy,Healthy]
    after: [0.45, 0.75]
  - state: Running +Containers +Initialized +Sandbox +Ready podIP app[running started ready example.com/widget=Healthy,Healthy]
    after: [0.53, 1.04]
  - state: Running +Containers +Initialized +Sandbox +Ready podIP app[running started ready example.com/widget=Healthy,Unhealthy]
    after: [0.02, 0.11]
  - state: Running +Containers +Initialized +Sandbox +Ready podIP app[running started ready example.com/widget=Healthy,Healthy]
    earlier: 1
    after: [0.02, 0.16]
events:
  - Normal Created spec.containers{app}
  - Normal Pulled spec.containers{app}
  - Normal Started spec.containers{app}
fields:
  status: allocatedResources conditions containerStatuses hostIP hostIPs observedGeneration phase podIP podIPs qosClass resources startTime
  status.allocatedResources.example: com/widget
  status.conditions: lastTransitionTime observedGeneration status type
  status.containerStatuses: allocatedResources allocatedResourcesStatus containerID image imageID lastState name ready resources restartCount started state user volumeMounts
  status.containerStatuses.allocatedResources.example: com/widget
  status.containerStatuses.allocatedResourcesStatus: name resources
  status.containerStatuses.allocatedResourcesStatus.resources: health resourceID
  status.containerStatuses.resources: limits requests
  status.containerStatuses.resources.limits.example: com/widget
  status.containerStatuses.resources.requests.example: com/widget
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
  - 'event Pulled spec.containers{app}: Container image "registry.k8s.io/pause:3.10.2" already present on machine and can be accessed by the pod'
  - 'event Started spec.containers{app}: Container started'
