facts:
  a pod of another group: 'Pending, Warning FailedPrepareDynamicResources: Failed
    to prepare dynamic resources: prepare dynamic resources: pod stranger (UID) is
    not allowed to use ResourceClaim shared (UID)'
  a pod of the group: Running
runs: 3
version: 1
