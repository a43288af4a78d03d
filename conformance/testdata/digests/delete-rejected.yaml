version: 1
runs: 10
outcomes:
  - Failed unready app[restarts=0 exit=137]
writes: [3, 4]
states:
  - state: Pending
    after: [0.01, 0.11]
  - state: Failed:NodeAffinity
    after: [0.02, 0.19]
  - state: Failed:NodeAffinity -Containers:PodFailed +Initialized -Sandbox:PodSandboxNotReady -Ready:PodFailed app[terminated:ContainerStatusUnknown:137]
    after: [0.04, 1.88]
otherStates:
  - Failed:NodeAffinity -Containers:PodFailed +Initialized -Sandbox:PodSandboxNotReady -Ready:PodFailed app[waiting:ContainerCreating]
events:
  - Warning NodeAffinity
fields:
  status: conditions containerStatuses hostIP hostIPs message observedGeneration phase qosClass reason resources startTime
  status.conditions: lastTransitionTime message observedGeneration reason status type
  status.containerStatuses: image imageID lastState name ready restartCount started state volumeMounts
  status.containerStatuses.state: terminated
  status.containerStatuses.state.terminated: exitCode message reason
  status.containerStatuses.volumeMounts: mountPath name readOnly recursiveReadOnly
  status.hostIPs: ip
messages:
  - 'condition PodReadyToStartContainers: no pod sandbox exists'
  - 'container app terminated: The container could not be located when the pod was terminated'
  - 'event NodeAffinity: Predicate NodeAffinity failed: node(s) didn''t match Pod''s node affinity/selector'
  - 'pod: Pod was rejected: Predicate NodeAffinity failed: node(s) didn''t match Pod''s node affinity/selector'
