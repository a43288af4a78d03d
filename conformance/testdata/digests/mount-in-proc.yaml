version: 1
runs: 10
outcomes:
  - Failed unready app[restarts=0 exit=128]
writes: [5, 5]
states:
  - state: Pending
    after: [0.01, 0.11]
  - state: Pending -Containers:ContainersNotReady +Initialized -Sandbox:PodSandboxNotReady -Ready:ContainersNotReady app[waiting:ContainerCreating]
    after: [0.02, 0.17]
  - state: Pending -Containers:ContainersNotReady +Initialized +Sandbox -Ready:ContainersNotReady app[waiting:ContainerCreating]
    after: [0.45, 0.98]
  - state: Pending -Containers:PodFailed +Initialized +Sandbox -Ready:PodFailed podIP app[terminated:StartError:128]
    after: [0.86, 2.12]
  - state: Failed -Containers:PodFailed +Initialized -Sandbox:PodSandboxNotReady -Ready:PodFailed podIP app[terminated:StartError:128]
    after: [2.28, 4.38]
events:
  - Normal Created spec.containers{app}
  - Normal Pulled spec.containers{app}
  - Warning Failed spec.containers{app}
fields:
  status: conditions containerStatuses hostIP hostIPs observedGeneration phase podIP podIPs qosClass resources startTime
  status.conditions: lastTransitionTime message observedGeneration reason status type
  status.containerStatuses: containerID image imageID lastState name ready resources restartCount started state user volumeMounts
  status.containerStatuses.state: terminated
  status.containerStatuses.state.terminated: containerID exitCode finishedAt message reason startedAt
  status.containerStatuses.user: linux
  status.containerStatuses.user.linux: gid supplementalGroups uid
  status.containerStatuses.volumeMounts: mountPath name readOnly recursiveReadOnly
  status.hostIPs: ip
  status.podIPs: ip
messages:
  - 'condition ContainersReady: containers with unready status: [app]'
  - 'condition PodReadyToStartContainers: no pod sandbox exists'
  - 'condition PodReadyToStartContainers: pod sandbox is not ready'
  - 'condition Ready: containers with unready status: [app]'
  - 'container app terminated: failed to create containerd task: failed to create shim task: OCI runtime create failed: runc create failed: unable to start container process: error during container init: error mounting "/var/lib/kubelet/pods/<uid>/volumes/kubernetes.io~empty-dir/d" to rootfs at "/proc/sys": "/run/containerd/io.containerd.runtime.v2.task/k8s.io/<id>/rootfs/proc/sys" cannot be mounted because it is inside /proc'
  - 'event Created spec.containers{app}: Container created'
  - 'event Failed spec.containers{app}: Error: failed to create containerd task: failed to create shim task: OCI runtime create failed: runc create failed: unable to start container process: error during container init: error mounting "/var/lib/kubelet/pods/<uid>/volumes/kubernetes.io~empty-dir/d" to rootfs at "/proc/sys": "/run/containerd/io.containerd.runtime.v2.task/k8s.io/app/rootfs/proc/sys" cannot be mounted because it is inside /proc'
  - 'event Pulled spec.containers{app}: Container image "busybox:1.36" already present on machine and can be accessed by the pod'
