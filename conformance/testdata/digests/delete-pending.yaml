version: 1
runs: 12
outcomes:
  - Failed unready app[restarts=0 exit=137]
writes: [7, 7]
states:
  - state: Pending
    after: [0.01, 0.03]
  - state: Pending -Containers:ContainersNotReady +Initialized -Sandbox:PodSandboxNotReady -Ready:ContainersNotReady app[waiting:ContainerCreating]
    after: [0.03, 0.05]
  - state: Pending -Containers:ContainersNotReady +Initialized +Sandbox -Ready:ContainersNotReady app[waiting:ContainerCreating]
    after: [0.47, 0.55]
  - state: Pending -Containers:ContainersNotReady +Initialized +Sandbox -Ready:ContainersNotReady podIP app[waiting:CreateContainerConfigError]
    after: [0.51, 1.46]
  - state: Pending -Containers:ContainersNotReady +Initialized +Sandbox -Ready:ContainersNotReady podIP app[waiting:ContainerCreating]
    after: [0.03, 0.14]
  - state: Pending -Containers:ContainersNotReady +Initialized -Sandbox:PodSandboxNotReady -Ready:ContainersNotReady podIP app[waiting:ContainerCreating]
    after: [0.21, 0.42]
  - state: Failed -Containers:ContainersNotReady +Initialized -Sandbox:PodSandboxNotReady -Ready:ContainersNotReady podIP app[terminated:ContainerStatusUnknown:137]
    after: [1.02, 1.21]
  - state: gone
    after: [1.03, 1.24]
events:
  - Normal Pulled spec.containers{app}
  - Warning Failed spec.containers{app}
fields:
  status: conditions containerStatuses hostIP hostIPs observedGeneration phase podIP podIPs qosClass resources startTime
  status.conditions: lastTransitionTime message observedGeneration reason status type
  status.containerStatuses: image imageID lastState name ready restartCount started state volumeMounts
  status.containerStatuses.state: terminated
  status.containerStatuses.state.terminated: exitCode message reason
  status.containerStatuses.volumeMounts: mountPath name readOnly recursiveReadOnly
  status.hostIPs: ip
  status.podIPs: ip
messages:
  - 'condition ContainersReady: containers with unready status: [app]'
  - 'condition PodReadyToStartContainers: no pod sandbox exists'
  - 'condition PodReadyToStartContainers: pod sandbox is not ready'
  - 'condition Ready: containers with unready status: [app]'
  - 'container app terminated: The container could not be located when the pod was terminated'
  - 'container app waiting: configmap "absent" not found'
  - 'event Failed spec.containers{app}: Error: configmap "absent" not found'
  - 'event Pulled spec.containers{app}: Container image "busybox:1.36" already present on machine and can be accessed by the pod'
