version: 1
runs: 10
outcomes:
  - Succeeded unready all[restarts=0 exit=0] second[restarts=0 exit=0]
writes: [8, 8]
states:
  - state: Pending
    after: [0.01, 0.02]
  - state: Pending -Containers:ContainersNotReady +Initialized -Sandbox:PodSandboxNotReady -Ready:ContainersNotReady all[waiting:ContainerCreating] second[waiting:ContainerCreating]
    after: [0.02, 0.07]
  - state: Pending -Containers:ContainersNotReady +Initialized +Sandbox -Ready:ContainersNotReady all[waiting:ContainerCreating] second[waiting:ContainerCreating]
    after: [0.52, 0.83]
  - state: Running +Containers +Initialized +Sandbox +Ready podIP all[running started ready claim:gadgets=Healthy,Healthy] second[running started ready claim:gadgets/b=Healthy]
    after: [0.71, 1.26]
  - state: Running +Containers +Initialized +Sandbox +Ready podIP all[running started ready claim:gadgets=Healthy,Unhealthy] second[running started ready claim:gadgets/b=Healthy]
    after: [0.02, 0.06]
  - state: Running +Containers +Initialized +Sandbox +Ready podIP all[running started ready claim:gadgets=Healthy,Healthy] second[running started ready claim:gadgets/b=Healthy]
    earlier: 1
    after: [0.02, 0.1]
  - state: Succeeded -Containers:PodCompleted +Initialized:PodCompleted -Sandbox:PodSandboxNotReady -Ready:PodCompleted podIP all[terminated:Completed:0] second[terminated:Completed:0]
    after: [0.21, 0.78]
events:
  - Normal Created spec.containers{all}
  - Normal Created spec.containers{second}
  - Normal Killing spec.containers{all}
  - Normal Killing spec.containers{second}
  - Normal Pulled spec.containers{all}
  - Normal Pulled spec.containers{second}
  - Normal Started spec.containers{all}
  - Normal Started spec.containers{second}
fields:
  status: conditions containerStatuses hostIP hostIPs observedGeneration phase podIP podIPs qosClass resources startTime
  status.conditions: lastTransitionTime message observedGeneration reason status type
  status.containerStatuses: containerID image imageID lastState name ready resources restartCount started state user volumeMounts
  status.containerStatuses.resources: claims
  status.containerStatuses.resources.claims: name request
  status.containerStatuses.state: terminated
  status.containerStatuses.state.terminated: containerID exitCode finishedAt reason startedAt
  status.containerStatuses.user: linux
  status.containerStatuses.user.linux: gid supplementalGroups uid
  status.containerStatuses.volumeMounts: mountPath name readOnly recursiveReadOnly
  status.hostIPs: ip
  status.podIPs: ip
messages:
  - 'condition ContainersReady: containers with unready status: [all second]'
  - 'condition PodReadyToStartContainers: no pod sandbox exists'
  - 'condition PodReadyToStartContainers: pod sandbox is not ready'
  - 'condition Ready: containers with unready status: [all second]'
  - 'event Created spec.containers{all}: Container created'
  - 'event Created spec.containers{second}: Container created'
  - 'event Killing spec.containers{all}: Stopping container all'
  - 'event Killing spec.containers{second}: Stopping container second'
  - 'event Pulled spec.containers{all}: Container image "registry.k8s.io/pause:3.10.2" already present on machine and can be accessed by the pod'
  - 'event Pulled spec.containers{second}: Container image "registry.k8s.io/pause:3.10.2" already present on machine and can be accessed by the pod'
  - 'event Started spec.containers{all}: Container started'
  - 'event Started spec.containers{second}: Container started'
