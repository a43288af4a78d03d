version: 1
runs: 10
outcomes:
  - Pending unready app[restarts=0]
writes: [2, 2]
states:
  - state: Pending
    after: [0.01, 0.1]
  - state: Pending -Containers:ContainersNotReady +Initialized -Sandbox:PodSandboxNotReady -Ready:ContainersNotReady app[waiting:ContainerCreating]
    after: [0.02, 0.23]
events:
  - Warning FailedCreatePodSandBox
fields:
  status: allocatedResources conditions containerStatuses hostIP hostIPs observedGeneration phase qosClass resources startTime
  status.allocatedResources: memory
  status.conditions: lastTransitionTime message observedGeneration reason status type
  status.containerStatuses: image imageID lastState name ready restartCount started state
  status.containerStatuses.state: waiting
  status.containerStatuses.state.waiting: reason
  status.hostIPs: ip
  status.resources: limits requests
  status.resources.limits: memory
  status.resources.requests: memory
messages:
  - 'condition ContainersReady: containers with unready status: [app]'
  - 'condition PodReadyToStartContainers: no pod sandbox exists'
  - 'condition Ready: containers with unready status: [app]'
  - 'event FailedCreatePodSandBox: Failed to create pod sandbox: rpc error: code = Unknown desc = failed to start sandbox "<id>": failed to create containerd task: failed to create shim task: OCI runtime create failed: runc create failed: unable to start container process: unable to apply cgroup configuration: mkdir /sys/fs/cgroup/memory/kubepods/burstable/pod<uid>/<id>: cannot allocate memory'
