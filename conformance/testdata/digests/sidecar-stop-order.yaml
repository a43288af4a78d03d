version: 1
runs: 14
outcomes:
  - Succeeded unready app[restarts=0 exit=0] first[restarts=0 exit=2] second[restarts=0 exit=1]
writes: [8, 8]
states:
  - state: Pending
    after: [0.02, 0.05]
  - state: Pending -Containers:ContainersNotReady -Initialized:ContainersNotInitialized -Sandbox:PodSandboxNotReady -Ready:ContainersNotReady first[waiting:PodInitializing] second[waiting:PodInitializing] app[waiting:PodInitializing]
    after: [0.03, 0.11]
  - state: Pending -Containers:ContainersNotReady -Initialized:ContainersNotInitialized +Sandbox -Ready:ContainersNotReady first[waiting:PodInitializing] second[waiting:PodInitializing] app[waiting:PodInitializing]
    after: [0.47, 0.9]
  - state: Pending -Containers:ContainersNotReady -Initialized:ContainersNotInitialized +Sandbox -Ready:ContainersNotReady podIP first[running started ready] second[waiting:PodInitializing] app[waiting:PodInitializing]
    after: [0.59, 1.08]
  - state: Pending -Containers:ContainersNotReady +Initialized +Sandbox -Ready:ContainersNotReady podIP first[running started ready] second[running started ready] app[waiting:PodInitializing]
    after: [0.68, 1.33]
  - state: Running +Containers +Initialized +Sandbox +Ready podIP first[running started ready] second[running started ready] app[running started ready]
    after: [0.75, 1.99]
  - state: Succeeded -Containers:PodCompleted +Initialized:PodCompleted -Sandbox:PodSandboxNotReady -Ready:PodCompleted podIP first[terminated:Error:2] second[terminated:Error:1] app[terminated:Completed:0]
    after: [6.3, 7.8]
  - state: gone
    after: [6.61, 8.62]
events:
  - Normal Created spec.containers{app}
  - Normal Created spec.initContainers{first}
  - Normal Created spec.initContainers{second}
  - Normal Killing spec.containers{app}
  - Normal Killing spec.initContainers{first}
  - Normal Killing spec.initContainers{second}
  - Normal Pulled spec.containers{app}
  - Normal Pulled spec.initContainers{first}
  - Normal Pulled spec.initContainers{second}
  - Normal Started spec.containers{app}
  - Normal Started spec.initContainers{first}
  - Normal Started spec.initContainers{second}
fields:
  status: conditions containerStatuses hostIP hostIPs initContainerStatuses observedGeneration phase podIP podIPs qosClass resources startTime
  status.conditions: lastTransitionTime message observedGeneration reason status type
  status.containerStatuses: containerID image imageID lastState name ready resources restartCount started state user volumeMounts
  status.containerStatuses.state: terminated
  status.containerStatuses.state.terminated: containerID exitCode finishedAt reason startedAt
  status.containerStatuses.user: linux
  status.containerStatuses.user.linux: gid supplementalGroups uid
  status.containerStatuses.volumeMounts: mountPath name readOnly recursiveReadOnly
  status.hostIPs: ip
  status.initContainerStatuses: containerID image imageID lastState name ready resources restartCount started state user volumeMounts
  status.initContainerStatuses.state: terminated
  status.initContainerStatuses.state.terminated: containerID exitCode finishedAt reason startedAt
  status.initContainerStatuses.user: linux
  status.initContainerStatuses.user.linux: gid supplementalGroups uid
  status.initContainerStatuses.volumeMounts: mountPath name readOnly recursiveReadOnly
  status.podIPs: ip
messages:
  - 'condition ContainersReady: containers with unready status: [app]'
  - 'condition ContainersReady: containers with unready status: [first second app]'
  - 'condition ContainersReady: containers with unready status: [second app]'
  - 'condition Initialized: containers with incomplete status: [first second]'
  - 'condition Initialized: containers with incomplete status: [second]'
  - 'condition PodReadyToStartContainers: no pod sandbox exists'
  - 'condition PodReadyToStartContainers: pod sandbox is not ready'
  - 'condition Ready: containers with unready status: [app]'
  - 'condition Ready: containers with unready status: [first second app]'
  - 'condition Ready: containers with unready status: [second app]'
  - 'event Created spec.containers{app}: Container created'
  - 'event Created spec.initContainers{first}: Container created'
  - 'event Created spec.initContainers{second}: Container created'
  - 'event Killing spec.containers{app}: Stopping container app'
  - 'event Killing spec.initContainers{first}: Stopping container first'
  - 'event Killing spec.initContainers{second}: Stopping container second'
  - 'event Pulled spec.containers{app}: Container image "busybox:1.36" already present on machine and can be accessed by the pod'
  - 'event Pulled spec.initContainers{first}: Container image "busybox:1.36" already present on machine and can be accessed by the pod'
  - 'event Pulled spec.initContainers{second}: Container image "busybox:1.36" already present on machine and can be accessed by the pod'
  - 'event Started spec.containers{app}: Container started'
  - 'event Started spec.initContainers{first}: Container started'
  - 'event Started spec.initContainers{second}: Container started'
