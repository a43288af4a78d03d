version: 1
runs: 10
outcomes:
  - Failed unready app[restarts=0 exit=255]
writes: [7, 7]
states:
  - state: Pending
    after: [0, 0.03]
  - state: Pending -Containers:ContainersNotReady +Initialized -Sandbox:PodSandboxNotReady -Ready:ContainersNotReady app[waiting:ContainerCreating example.com/widget=Healthy]
    after: [0.02, 0.08]
  - state: Pending -Containers:ContainersNotReady +Initialized +Sandbox -Ready:ContainersNotReady app[waiting:ContainerCreating example.com/widget=Healthy]
    after: [0.44, 0.85]
  - state: Running +Containers +Initialized +Sandbox +Ready podIP app[running started ready example.com/widget=Healthy]
    after: [0.54, 1.11]
  - state: Running
    after: [4.47, 5.14]
  - state: Running -Containers:PodFailed +Initialized -Sandbox:PodSandboxNotReady -Ready:PodFailed app[terminated:Unknown:255 example.com/widget=Healthy]
    after: [6.6, 7.38]
  - state: Failed:UnexpectedAdmissionError -Containers:PodFailed +Initialized -Sandbox:PodSandboxNotReady -Ready:PodFailed app[terminated:Unknown:255 example.com/widget=Healthy]
    after: [8.59, 9.38]
events:
  - Normal Created spec.containers{app}
  - Normal Pulled spec.containers{app}
  - Normal Started spec.containers{app}
  - Warning FailedMount
  - Warning UnexpectedAdmissionError
fields:
  status: allocatedResources conditions containerStatuses hostIP hostIPs message observedGeneration phase qosClass reason resources startTime
  status.allocatedResources.example: com/widget
  status.conditions: lastTransitionTime message observedGeneration reason status type
  status.containerStatuses: allocatedResources allocatedResourcesStatus containerID image imageID lastState name ready resources restartCount started state user
  status.containerStatuses.allocatedResources.example: com/widget
  status.containerStatuses.allocatedResourcesStatus: name resources
  status.containerStatuses.allocatedResourcesStatus.resources: health resourceID
  status.containerStatuses.resources: limits requests
  status.containerStatuses.resources.limits.example: com/widget
  status.containerStatuses.resources.requests.example: com/widget
  status.containerStatuses.state: terminated
  status.containerStatuses.state.terminated: containerID exitCode finishedAt reason startedAt
  status.containerStatuses.user: linux
  status.containerStatuses.user.linux: gid supplementalGroups uid
  status.hostIPs: ip
messages:
  - 'condition ContainersReady: containers with unready status: [app]'
  - 'condition PodReadyToStartContainers: no pod sandbox exists'
  - 'condition PodReadyToStartContainers: pod sandbox is not ready'
  - 'condition Ready: containers with unready status: [app]'
  - 'event Created spec.containers{app}: Container created'
  - 'event FailedMount: MountVolume.SetUp failed for volume "kube-api-access-<suffix>" : object "<namespace>"/"kube-root-ca.crt" not registered'
  - 'event Pulled spec.containers{app}: Container image "registry.k8s.io/pause:3.10.2" already present on machine and can be accessed by the pod'
  - 'event Started spec.containers{app}: Container started'
  - 'event UnexpectedAdmissionError: Allocate failed due to no healthy devices present; cannot allocate unhealthy devices example.com/widget, which is unexpected'
  - 'pod: Pod was rejected: Allocate failed due to no healthy devices present; cannot allocate unhealthy devices example.com/widget, which is unexpected'
