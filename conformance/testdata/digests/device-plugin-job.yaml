version: 1
runs: 10
outcomes:
  - Succeeded unready app[restarts=0 exit=0] init[restarts=0 exit=0] side[restarts=0 exit=0]
writes: [10, 10]
states:
  - state: Pending
    after: [0, 0.03]
  - state: Pending -Containers:ContainersNotReady -Initialized:ContainersNotInitialized -Sandbox:PodSandboxNotReady -Ready:ContainersNotReady init[waiting:PodInitializing] side[waiting:PodInitializing] app[waiting:PodInitializing example.com/widget=Healthy]
    after: [0.02, 0.09]
  - state: Pending -Containers:ContainersNotReady -Initialized:ContainersNotInitialized +Sandbox -Ready:ContainersNotReady init[waiting:PodInitializing] side[waiting:PodInitializing] app[waiting:PodInitializing example.com/widget=Healthy]
    after: [0.46, 0.95]
  - state: Pending -Containers:ContainersNotReady -Initialized:ContainersNotInitialized +Sandbox -Ready:ContainersNotReady podIP init[running started] side[waiting:PodInitializing] app[waiting:PodInitializing example.com/widget=Healthy]
    after: [0.54, 1.45]
  - state: Pending -Containers:ContainersNotReady -Initialized:ContainersNotInitialized +Sandbox -Ready:ContainersNotReady podIP init[terminated:Completed:0 ready] side[waiting:PodInitializing] app[waiting:PodInitializing example.com/widget=Healthy]
    after: [2.96, 4.3]
  - state: Pending -Containers:ContainersNotReady +Initialized +Sandbox -Ready:ContainersNotReady podIP init[terminated:Completed:0 ready] side[running started ready] app[waiting:PodInitializing example.com/widget=Healthy]
    after: [3.06, 4.75]
  - state: Running +Containers +Initialized +Sandbox +Ready podIP init[terminated:Completed:0 ready] side[running started ready] app[running started ready example.com/widget=Healthy]
    after: [3.17, 5.27]
  - state: Running -Containers:ContainersNotReady +Initialized +Sandbox -Ready:ContainersNotReady podIP init[terminated:Completed:0 ready] side[running started ready] app[terminated:Completed:0 example.com/widget=Healthy]
    after: [7.97, 10.42]
  - state: Running -Containers:PodCompleted +Initialized:PodCompleted -Sandbox:PodSandboxNotReady -Ready:PodCompleted podIP init[terminated:Completed:0 ready] side[terminated:Completed:0] app[terminated:Completed:0 example.com/widget=Healthy]
    after: [8.13, 10.97]
  - state: Succeeded -Containers:PodCompleted +Initialized:PodCompleted -Sandbox:PodSandboxNotReady -Ready:PodCompleted podIP init[terminated:Completed:0 ready] side[terminated:Completed:0] app[terminated:Completed:0 example.com/widget=Healthy]
    after: [9.97, 12.36]
events:
  - Normal Created spec.containers{app}
  - Normal Created spec.initContainers{init}
  - Normal Created spec.initContainers{side}
  - Normal Killing spec.initContainers{side}
  - Normal Pulled spec.containers{app}
  - Normal Pulled spec.initContainers{init}
  - Normal Pulled spec.initContainers{side}
  - Normal Started spec.containers{app}
  - Normal Started spec.initContainers{init}
  - Normal Started spec.initContainers{side}
fields:
  status: allocatedResources conditions containerStatuses hostIP hostIPs initContainerStatuses observedGeneration phase podIP podIPs qosClass resources startTime
  status.allocatedResources.example: com/widget
  status.conditions: lastTransitionTime message observedGeneration reason status type
  status.containerStatuses: allocatedResources allocatedResourcesStatus containerID image imageID lastState name ready resources restartCount started state user volumeMounts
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
  status.containerStatuses.volumeMounts: mountPath name readOnly recursiveReadOnly
  status.hostIPs: ip
  status.initContainerStatuses: allocatedResources containerID image imageID lastState name ready resources restartCount started state user volumeMounts
  status.initContainerStatuses.allocatedResources.example: com/widget
  status.initContainerStatuses.resources: limits requests
  status.initContainerStatuses.resources.limits.example: com/widget
  status.initContainerStatuses.resources.requests.example: com/widget
  status.initContainerStatuses.state: terminated
  status.initContainerStatuses.state.terminated: containerID exitCode finishedAt reason startedAt
  status.initContainerStatuses.user: linux
  status.initContainerStatuses.user.linux: gid supplementalGroups uid
  status.initContainerStatuses.volumeMounts: mountPath name readOnly recursiveReadOnly
  status.podIPs: ip
messages:
  - 'condition ContainersReady: containers with unready status: [app]'
  - 'condition ContainersReady: containers with unready status: [side app]'
  - 'condition Initialized: containers with incomplete status: [init side]'
  - 'condition Initialized: containers with incomplete status: [side]'
  - 'condition PodReadyToStartContainers: no pod sandbox exists'
  - 'condition PodReadyToStartContainers: pod sandbox is not ready'
  - 'condition Ready: containers with unready status: [app]'
  - 'condition Ready: containers with unready status: [side app]'
  - 'event Created spec.containers{app}: Container created'
  - 'event Created spec.initContainers{init}: Container created'
  - 'event Created spec.initContainers{side}: Container created'
  - 'event Killing spec.initContainers{side}: Stopping container side'
  - 'event Pulled spec.containers{app}: Container image "busybox:1.36" already present on machine and can be accessed by the pod'
  - 'event Pulled spec.initContainers{init}: Container image "busybox:1.36" already present on machine and can be accessed by the pod'
  - 'event Pulled spec.initContainers{side}: Container image "registry.k8s.io/pause:3.10.2" already present on machine and can be accessed by the pod'
  - 'event Started spec.containers{app}: Container started'
  - 'event Started spec.initContainers{init}: Container started'
  - 'event Started spec.initContainers{side}: Container started'
