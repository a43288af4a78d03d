apiVersion: kubeletsim.dev/v1
kind: ScaleTest
metadata:
  name: budgets
about: the number of StatefulSets with a PodDisruptionBudget each
unit: budgets
queues: [disruption, disruption_recheck, statefulset]
watch: [apps/v1/statefulsets, policy/v1/poddisruptionbudgets]
converged: >-
  statefulsets.all(o, o.status.observedGeneration == o.metadata.generation &&
    [o.status.replicas, o.status.readyReplicas, o.status.updatedReplicas, ready, live].all(n, n == o.spec.replicas)) &&
  poddisruptionbudgets.all(b, b.status.currentHealthy == ready)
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
  template:
    metadata:
      labels: {app: load}
    spec:
      containers:
        - {name: app, image: registry.k8s.io/pause:3.10.2}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: load
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: load}
