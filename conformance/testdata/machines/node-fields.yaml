facts:
  metadata labels example.com/team: stays as patched
  metadata labels kubernetes.io/arch: is restored
  metadata labels kubernetes.io/hostname: stays as patched
  metadata labels kubernetes.io/os: is restored
  status addresses: is restored
  status allocatable memory: is restored
  status capacity cpu: is restored
  status capacity pods: is restored
  status daemonEndpoints kubeletEndpoint Port: is restored
  status declaredFeatures: is restored
  status features supplementalGroupsPolicy: is restored
  status images: is restored
  status nodeInfo architecture: is restored
  status nodeInfo containerRuntimeVersion: is restored
  status nodeInfo kernelVersion: is restored
  status nodeInfo kubeletVersion: is restored
  status nodeInfo machineID: is restored
  status nodeInfo operatingSystem: is restored
  status nodeInfo osImage: is restored
  status nodeInfo systemUUID: is restored
runs: 3
version: 1
