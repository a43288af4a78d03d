version: 1
runs: 15
outcomes:
  - Failed unready app[restarts=0 exit=137]
writes: [4, 4]
states:
  - state: Pending
    after: [0.01, 0.07]
  - state: Pending -Containers:ContainersNotReady +Initialized -Sandbox:PodSandboxNotReady -Ready:ContainersNotReady app[waiting:ContainerCreating]
    after: [0.03, 0.17]
  - state: Failed -Containers:ContainersNotReady +Initialized -Sandbox:PodSandboxNotReady -Ready:ContainersNotReady app[terminated:ContainerStatusUnknown:137]
    after: [1.17, 2.65]
  - state: gone
    after: [1.18, 2.67]
events:
  - Warning FailedMount
fields:
  status: conditions containerStatuses hostIP hostIPs observedGeneration phase qosClass resources startTime
  status.conditions: lastTransitionTime message observedGeneration reason status type
  status.containerStatuses: image imageID lastState name ready restartCount started state volumeMounts
  status.containerStatuses.state: terminated
  status.containerStatuses.state.terminated: exitCode message reason
  status.containerStatuses.volumeMounts: mountPath name readOnly recursiveReadOnly
  status.hostIPs: ip
messages:
  - 'condition ContainersReady: containers with unready status: [app]'
  - 'condition PodReadyToStartContainers: no pod sandbox exists'
  - 'condition Ready: containers with unready status: [app]'
  - 'container app terminated: The container could not be located when the pod was terminated'
  - 'event FailedMount: MountVolume.SetUp failed for volume "absent" : configmap "absent" not found'
