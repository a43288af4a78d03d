version: 1
runs: 10
outcomes:
  - Pending unready app[restarts=0]
writes: [2, 2]
states:
  - state: Pending
    after: [0.01, 0.12]
  - state: Pending -Containers:ContainersNotReady +Initialized -Sandbox:PodSandboxNotReady -Ready:ContainersNotReady app[waiting:ContainerCreating]
    after: [0.03, 0.2]
events:
  - Warning FailedCreatePodSandBox
fields:
  status: conditions containerStatuses hostIP hostIPs observedGeneration phase qosClass resources startTime
  status.conditions: lastTransitionTime message observedGeneration reason status type
  status.containerStatuses: image imageID lastState name ready restartCount started state volumeMounts
  status.containerStatuses.state: waiting
  status.containerStatuses.state.waiting: reason
  status.containerStatuses.volumeMounts: mountPath name readOnly recursiveReadOnly
  status.hostIPs: ip
messages:
  - 'condition ContainersReady: containers with unready status: [app]'
  - 'condition PodReadyToStartContainers: no pod sandbox exists'
  - 'condition Ready: containers with unready status: [app]'
  - 'event FailedCreatePodSandBox: Failed to create pod sandbox: can''t set `spec.hostUsers: false`, runtime does not support user namespaces'
