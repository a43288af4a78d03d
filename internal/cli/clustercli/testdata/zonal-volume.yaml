# A late-bound volume belongs to the zone of the node that the scheduler chose.
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: zonal}
provisioner: csi.kubeletsim.dev
volumeBindingMode: WaitForFirstConsumer
allowedTopologies: [{matchLabelExpressions: [{key: topology.kubernetes.io/zone, values: [a, b]}]}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: disk}
spec:
  selector: {matchLabels: {app: disk}}
  template:
    metadata: {labels: {app: disk}}
    spec: {containers: [{name: c, image: example.com/app, volumeMounts: [{name: d, mountPath: /d}]}]}
  volumeClaimTemplates:
    - metadata: {name: d}
      spec: {storageClassName: zonal, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
