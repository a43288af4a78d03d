apiVersion: kubeletsim.dev/v1
kind: ScaleTest
metadata:
  name: claims
about: the number of StatefulSets with volume claims
unit: StatefulSets with claims
queues: [statefulset, claims, volumes, pvcs, pvcprotection]
storage: true
watch: [apps/v1/statefulsets]
converged: >-
  statefulsets.all(o, o.status.observedGeneration == o.metadata.generation &&
    [o.status.replicas, o.status.readyReplicas, o.status.updatedReplicas, ready, live].all(n, n == o.spec.replicas))
disturbances:
  - name: one replica more
    requests:
      - patch: statefulsets[0]
        with: {spec: {replicas: "${{ replicas + 1 }}"}}
    reacted: made > 0
    undo:
      requests:
        - patch: statefulsets[0]
          with: {spec: {replicas: "${{ replicas }}"}}
      reacted: deleted > 0
  - name: a roll
    requests:
      - patch: statefulsets[0]
        with: {spec: {template: {metadata: {annotations: {scale.kubeletsim.dev/roll: "roll-${{ serial }}"}}}}}
    reacted: made + deleted > 0
  - name: a deleted pod
    requests:
      - delete: pods[0]
    # The controller waits until the pod has gone.
    cued: "!pods.exists(p, p.metadata.uid == target.metadata.uid)"
    reacted: made > 0
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: load
spec:
  replicas: ${{ replicas }}
  selector:
    matchLabels: {app: load}
  volumeClaimTemplates:
    - metadata: {name: scale-data}
      spec:
        storageClassName: kubeletsim
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 1Gi}
  template:
    metadata:
      labels: {app: load}
    spec:
      containers:
        - name: app
          image: registry.k8s.io/pause:3.10.2
          volumeMounts: [{name: scale-data, mountPath: /scale-data}]
