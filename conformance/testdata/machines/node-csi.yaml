facts:
  the CSINode's annotation storage.alpha.kubernetes.io/migrated-plugins: kubernetes.io/aws-ebs,kubernetes.io/azure-disk,kubernetes.io/azure-file,kubernetes.io/cinder,kubernetes.io/gce-pd,kubernetes.io/portworx-volume,kubernetes.io/vsphere-volume
  the CSINode's owners: |
    - apiVersion: v1
      kind: Node
      name: NODE
      uid: the Node's
  the Node's annotation has the driver's ID: "true"
  the Node's label for the topology key topology.kubernetes.io/zone: here
  the driver's limit: 'count: 25'
runs: 3
version: 1
