version: 1
runs: 10
outcomes:
  - Failed unready app[restarts=0 exit=137]
writes: [7, 7]
states:
  - state: Pending
    after: [0.01, 0.14]
  - state: Pending -Containers:ContainersNotReady +Initialized -Sandbox:PodSandboxNotReady -Ready:ContainersNotReady app[waiting:ContainerCreating]
    after: [0.02, 0.23]
  - state: Pending -Containers:ContainersNotReady +Initialized +Sandbox -Ready:ContainersNotReady app[waiting:ContainerCreating]
    after: [0.44, 1]
  - state: Pending -Containers:ContainersNotReady +Initialized +Sandbox -Ready:ContainersNotReady podIP app[waiting:ErrImageNeverPull]
    after: [0.89, 1.79]
  - state: Pending -Containers:PodFailed +Initialized +Sandbox -Ready:PodFailed podIP app[waiting:ErrImageNeverPull]
    after: [4.47, 5.17]
  - state: Failed:DeadlineExceeded -Containers:PodFailed +Initialized -Sandbox:PodSandboxNotReady -Ready:PodFailed podIP app[waiting:ErrImageNeverPull]
    after: [5.17, 6.81]
  - state: Failed:DeadlineExceeded -Containers:PodFailed +Initialized -Sandbox:PodSandboxNotReady -Ready:PodFailed podIP app[terminated:ContainerStatusUnknown:137]
    after: [5.76, 8.19]
events:
  - Normal DeadlineExceeded
  - Warning ErrImageNeverPull spec.containers{app}
  - Warning Failed spec.containers{app}
fields:
  status: conditions containerStatuses hostIP hostIPs message observedGeneration phase podIP podIPs qosClass reason resources startTime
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
  - 'container app waiting: Container image "example.com/never-pulled:3" is not present with pull policy of Never'
  - 'event DeadlineExceeded: Pod was active on the node longer than the specified deadline'
  - 'event ErrImageNeverPull spec.containers{app}: Container image "example.com/never-pulled:3" is not present with pull policy of Never'
  - 'event Failed spec.containers{app}: Error: ErrImageNeverPull'
  - 'pod: Pod was active on the node longer than the specified deadline'
