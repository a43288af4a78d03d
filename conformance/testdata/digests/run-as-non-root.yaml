version: 1
runs: 14
outcomes:
  - Pending unready app[restarts=0]
writes: [4, 4]
states:
  - state: Pending
    after: [0.02, 0.09]
  - state: Pending -Containers:ContainersNotReady +Initialized -Sandbox:PodSandboxNotReady -Ready:ContainersNotReady app[waiting:ContainerCreating]
    after: [0.04, 0.13]
  - state: Pending -Containers:ContainersNotReady +Initialized +Sandbox -Ready:ContainersNotReady app[waiting:ContainerCreating]
    after: [0.44, 0.98]
  - state: Pending -Containers:ContainersNotReady +Initialized +Sandbox -Ready:ContainersNotReady podIP app[waiting:CreateContainerConfigError]
    after: [0.51, 1.76]
events:
  - Normal Pulled spec.containers{app}
  - Warning Failed spec.containers{app}
fields:
  status: conditions containerStatuses hostIP hostIPs observedGeneration phase podIP podIPs qosClass resources startTime
  status.conditions: lastTransitionTime message observedGeneration reason status type
  status.containerStatuses: image imageID lastState name ready restartCount started state volumeMounts
  status.containerStatuses.state: waiting
  status.containerStatuses.state.waiting: message reason
  status.containerStatuses.volumeMounts: mountPath name readOnly recursiveReadOnly
  status.hostIPs: ip
  status.podIPs: ip
messages:
  - 'condition ContainersReady: containers with unready status: [app]'
  - 'condition PodReadyToStartContainers: no pod sandbox exists'
  - 'condition Ready: containers with unready status: [app]'
  - 'container app waiting: container has runAsNonRoot and image will run as root (pod: "p_<namespace>(<uid>)", container: app)'
  - 'event Failed spec.containers{app}: Error: container has runAsNonRoot and image will run as root (pod: "p_<namespace>(<uid>)", container: app)'
  - 'event Pulled spec.containers{app}: Container image "busybox:1.36" already present on machine and can be accessed by the pod'
