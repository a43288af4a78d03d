facts:
  a pod that can restart all its containers: 'Failed PodFeatureUnsupported: Pod was
    rejected: Pod requires node features that are not available: RestartAllContainersOnContainerExits'
  declared: DRAOptionalNodeOperations, ExtendWebSocketsToKubelet, InPlacePodLevelResourcesVerticalScaling,
    InPlacePodVerticalScalingInitContainers
runs: 3
version: 1
