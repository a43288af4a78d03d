facts:
  a pod with a volume of another zone: 'Pending, Warning FailedMount: MountVolume.NodeAffinity
    check failed for volume "NAMESPACE-elsewhere" : no matching NodeSelectorTerms'
  a pod with a volume of the node's zone: Running
runs: 3
version: 1
