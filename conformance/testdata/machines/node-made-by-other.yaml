facts:
  it keeps its taint: "true"
  its annotations: example.com/note, volumes.kubernetes.io/controller-managed-attach-detach
  its conditions: 'DiskPressure=False KubeletHasNoDiskPressure, MemoryPressure=False
    KubeletHasSufficientMemory, PIDPressure=False KubeletHasSufficientPID, Ready=True
    KubeletReady, example.com/Healthy=True '
  its labels: beta.kubernetes.io/arch, beta.kubernetes.io/os, example.com/pool, kubernetes.io/arch,
    kubernetes.io/hostname, kubernetes.io/os
  its provider ID: other://machine
  the Node is the same, and Ready after the boot: "true"
  the pod that was bound before: Running, started after the boot true
runs: 3
version: 1
