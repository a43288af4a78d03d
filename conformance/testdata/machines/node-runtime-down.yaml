facts:
  1. the conditions: MemoryPressure=False KubeletHasSufficientMemory, DiskPressure=False
    KubeletHasNoDiskPressure, PIDPressure=False KubeletHasSufficientPID, Ready=False
    KubeletNotReady
  1. the message: container runtime is down
  1. the new pod: Pending, has a start time false
  1. the old pod: Running, has a start time true, container running true after 0 restarts
  2. an event told of NotReady: "true"
  2. the new pod: Running, has a start time true, container running true after 0 restarts
  2. the old pod: Running, has a start time true, container running true after 0 restarts
runs: 3
version: 1
