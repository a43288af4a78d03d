version: 1
runs: 10
outcomes:
  - Failed unready absent[restarts=0 exit=137] app[restarts=0 exit=0]
writes: [7, 7]
states:
  - state: Pending
    after: [0.01, 0.05]
  - state: Pending -Containers:ContainersNotReady +Initialized -Sandbox:PodSandboxNotReady -Ready:ContainersNotReady absent[waiting:ContainerCreating] app[waiting:ContainerCreating]
    after: [0.02, 0.06]
  - state: Pending -Containers:ContainersNotReady +Initialized +Sandbox -Ready:ContainersNotReady absent[waiting:ContainerCreating] app[waiting:ContainerCreating]
    after: [0.44, 0.81]
  - state: Pending -Containers:ContainersNotReady +Initialized +Sandbox -Ready:ContainersNotReady podIP absent[waiting:ErrImageNeverPull] app[running started ready]
    after: [0.81, 2.79]
  - state: Pending -Containers:ContainersNotReady +Initialized +Sandbox -Ready:ContainersNotReady podIP absent[waiting:ContainerCreating] app[running started ready]
    after: [0.05, 0.14]
  - state: Pending -Containers:ContainersNotReady +Initialized -Sandbox:PodSandboxNotReady -Ready:ContainersNotReady podIP absent[waiting:ContainerCreating] app[terminated:Completed:0]
    after: [0.28, 1.53]
  - state: Failed -Containers:ContainersNotReady +Initialized -Sandbox:PodSandboxNotReady -Ready:ContainersNotReady podIP absent[terminated:ContainerStatusUnknown:137] app[terminated:Completed:0]
    after: [1.04, 2.62]
  - state: gone
    after: [1.04, 2.7]
events:
  - Normal Created spec.containers{app}
  - Normal Killing spec.containers{app}
  - Normal Pulled spec.containers{app}
  - Normal Started spec.containers{app}
  - Warning ErrImageNeverPull spec.containers{absent}
  - Warning Failed spec.containers{absent}
fields:
  status: conditions containerStatuses hostIP hostIPs observedGeneration phase podIP podIPs qosClass resources startTime
  status.conditions: lastTransitionTime message observedGeneration reason status type
  status.containerStatuses: containerID image imageID lastState name ready resources restartCount started state user volumeMounts
  status.containerStatuses.state: terminated
  status.containerStatuses.state.terminated: containerID exitCode finishedAt message reason startedAt
  status.containerStatuses.user: linux
  status.containerStatuses.user.linux: gid supplementalGroups uid
  status.containerStatuses.volumeMounts: mountPath name readOnly recursiveReadOnly
  status.hostIPs: ip
  status.podIPs: ip
messages:
  - 'condition ContainersReady: containers with unready status: [absent app]'
  - 'condition ContainersReady: containers with unready status: [absent]'
  - 'condition PodReadyToStartContainers: no pod sandbox exists'
  - 'condition PodReadyToStartContainers: pod sandbox is not ready'
  - 'condition Ready: containers with unready status: [absent app]'
  - 'condition Ready: containers with unready status: [absent]'
  - 'container absent terminated: The container could not be located when the pod was terminated'
  - 'container absent waiting: Container image "example.com/never-pulled:4" is not present with pull policy of Never'
  - 'event Created spec.containers{app}: Container created'
  - 'event ErrImageNeverPull spec.containers{absent}: Container image "example.com/never-pulled:4" is not present with pull policy of Never'
  - 'event Failed spec.containers{absent}: Error: ErrImageNeverPull'
  - 'event Killing spec.containers{app}: Stopping container app'
  - 'event Pulled spec.containers{app}: Container image "registry.k8s.io/pause:3.10.2" already present on machine and can be accessed by the pod'
  - 'event Started spec.containers{app}: Container started'
