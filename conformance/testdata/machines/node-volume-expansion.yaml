facts:
  'offline: the claim''s event': 'Normal FileSystemResizeSuccessful: MountVolume.NodeExpandVolume
    succeeded for volume "NAMESPACE-offline" NODE'
  'offline: the claim''s states': 1Gi of 2Gi "NodeResizePending" [Resizing FileSystemResizePending],
    then 1Gi of 2Gi "NodeResizeInProgress" [Resizing FileSystemResizePending], then
    2Gi of 2Gi "" []
  'offline: the pod''s event': 'Normal FileSystemResizeSuccessful: MountVolume.NodeExpandVolume
    succeeded for volume "NAMESPACE-offline" NODE'
  'online: the claim''s event': 'Normal FileSystemResizeSuccessful: MountVolume.NodeExpandVolume
    succeeded for volume "NAMESPACE-online" NODE'
  'online: the claim''s states': 1Gi of 2Gi "NodeResizePending" [Resizing FileSystemResizePending],
    then 1Gi of 2Gi "NodeResizeInProgress" [Resizing FileSystemResizePending], then
    2Gi of 2Gi "" []
  'online: the pod''s event': 'Normal FileSystemResizeSuccessful: MountVolume.NodeExpandVolume
    succeeded for volume "NAMESPACE-online" NODE'
  'read-only: the claim''s event': 'Warning FileSystemResizeFailed: MountVolume.NodeExpandVolume
    failed for volume "NAMESPACE-read-only" requested read-only file system'
  'read-only: the claim''s states': 1Gi of 2Gi "NodeResizePending" [Resizing FileSystemResizePending]
  'read-only: the pod''s event': 'Warning FileSystemResizeFailed: MountVolume.NodeExpandVolume
    failed for volume "NAMESPACE-read-only" requested read-only file system'
runs: 3
version: 1
