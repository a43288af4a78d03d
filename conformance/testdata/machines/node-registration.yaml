facts:
  1. it has a provider ID: "true"
  1. it waits for its CSINode: "true"
  1. its annotations: volumes.kubernetes.io/controller-managed-attach-detach
  1. its conditions: MemoryPressure=False KubeletHasSufficientMemory, DiskPressure=False
    KubeletHasNoDiskPressure, PIDPressure=False KubeletHasSufficientPID, Ready=False
    KubeletNotReady
  1. its labels: beta.kubernetes.io/arch, beta.kubernetes.io/os, kubernetes.io/arch,
    kubernetes.io/hostname, kubernetes.io/os
  1. the Node is made after the boot: "true"
  2. its conditions: MemoryPressure=False KubeletHasSufficientMemory, DiskPressure=False
    KubeletHasNoDiskPressure, PIDPressure=False KubeletHasSufficientPID, Ready=True
    KubeletReady
  2. its events: NodeAllocatableEnforced, NodeHasNoDiskPressure, NodeHasSufficientMemory,
    NodeHasSufficientPID, NodeReady, Starting
  3. the pod that was bound before: Running, started after the boot true
runs: 3
version: 1
