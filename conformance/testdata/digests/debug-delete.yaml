version: 1
runs: 10
outcomes:
  - Succeeded unready app[restarts=0 exit=0]
writes: [8, 8]
states:
  - state: Pending
    after: [0.01, 0.05]
  - state: Pending -Containers:ContainersNotReady +Initialized -Sandbox:PodSandboxNotReady -Ready:ContainersNotReady app[waiting:ContainerCreating]
    after: [0.03, 0.11]
  - state: Pending -Containers:ContainersNotReady +Initialized +Sandbox -Ready:ContainersNotReady app[waiting:ContainerCreating]
    after: [0.52, 0.88]
  - state: Running +Containers +Initialized +Sandbox +Ready podIP app[running started ready]
    after: [0.62, 1.12]
  - state: Running +Containers +Initialized +Sandbox +Ready podIP app[running started ready] debug[waiting:ContainerCreating]
    after: [0.03, 0.2]
  - state: Running +Containers +Initialized +Sandbox +Ready podIP app[running started ready] debug[running]
    after: [0.2, 0.62]
  - state: Succeeded -Containers:PodCompleted +Initialized:PodCompleted -Sandbox:PodSandboxNotReady -Ready:PodCompleted podIP app[terminated:Completed:0] debug[terminated:Error:137]
    after: [3.33, 5.51]
  - state: gone
    after: [3.85, 6.76]
events:
  - Normal Created spec.containers{app}
  - Normal Created spec.ephemeralContainers{debug}
  - Normal Killing spec.containers{app}
  - Normal Killing spec.ephemeralContainers{debug}
  - Normal Pulled spec.containers{app}
  - Normal Pulled spec.ephemeralContainers{debug}
  - Normal Started spec.containers{app}
  - Normal Started spec.ephemeralContainers{debug}
fields:
  status: conditions containerStatuses ephemeralContainerStatuses hostIP hostIPs observedGeneration phase podIP podIPs qosClass resources startTime
  status.conditions: lastTransitionTime message observedGeneration reason status type
  status.containerStatuses: containerID image imageID lastState name ready resources restartCount started state user volumeMounts
  status.containerStatuses.state: terminated
  status.containerStatuses.state.terminated: containerID exitCode finishedAt reason startedAt
  status.containerStatuses.user: linux
  status.containerStatuses.user.linux: gid supplementalGroups uid
  status.containerStatuses.volumeMounts: mountPath name readOnly recursiveReadOnly
  status.ephemeralContainerStatuses: containerID image imageID lastState name ready resources restartCount state user
  status.ephemeralContainerStatuses.state: terminated
  status.ephemeralContainerStatuses.state.terminated: containerID exitCode finishedAt reason startedAt
  status.ephemeralContainerStatuses.user: linux
  status.ephemeralContainerStatuses.user.linux: gid supplementalGroups uid
  status.hostIPs: ip
  status.podIPs: ip
messages:
  - 'condition ContainersReady: containers with unready status: [app]'
  - 'condition PodReadyToStartContainers: no pod sandbox exists'
  - 'condition PodReadyToStartContainers: pod sandbox is not ready'
  - 'condition Ready: containers with unready status: [app]'
  - 'event Created spec.containers{app}: Container created'
  - 'event Created spec.ephemeralContainers{debug}: Container created'
  - 'event Killing spec.containers{app}: Stopping container app'
  - 'event Killing spec.ephemeralContainers{debug}: Stopping container debug'
  - 'event Pulled spec.containers{app}: Container image "registry.k8s.io/pause:3.10.2" already present on machine and can be accessed by the pod'
  - 'event Pulled spec.ephemeralContainers{debug}: Container image "busybox:1.36" already present on machine and can be accessed by the pod'
  - 'event Started spec.containers{app}: Container started'
  - 'event Started spec.ephemeralContainers{debug}: Container started'
