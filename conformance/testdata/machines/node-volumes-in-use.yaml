facts:
  1. in use: |
    - kubernetes.io/csi/cinder.csi.openstack.org^inline
    - kubernetes.io/csi/csi.vsphere.vmware.com^[store] inline.vmdk
    - kubernetes.io/csi/disk.csi.azure.com^/subscriptions/s/resourceGroups/g/providers/Microsoft.Compute/disks/inline
    - kubernetes.io/csi/ebs.csi.aws.com^vol-1
    - kubernetes.io/csi/ebs.csi.aws.com^vol-2
    - kubernetes.io/csi/pd.csi.storage.gke.io^projects/UNSPECIFIED/zones/UNSPECIFIED/disks/claimed
    - kubernetes.io/csi/pd.csi.storage.gke.io^projects/UNSPECIFIED/zones/UNSPECIFIED/disks/inline
    - kubernetes.io/csi/pxd.portworx.com^inline
    - kubernetes.io/iscsi/127.0.0.1:3260:iqn.2001-04.com.example:claimed:2
    - kubernetes.io/iscsi/127.0.0.1:3260:iqn.2001-04.com.example:inline:1
  1. the pod: Pending
  2. in use when the pod has gone: '[]'
runs: 3
version: 1
