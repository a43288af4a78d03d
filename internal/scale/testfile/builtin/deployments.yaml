apiVersion: kubeletsim.dev/v1
kind: ScaleTest
metadata:
  name: deployments
about: the number of Deployments
unit: Deployments
queues: [deployment, replicaset]
watch: [apps/v1/deployments]
converged: >-
  deployments.all(o, o.status.observedGeneration == o.metadata.generation &&
    [o.status.replicas, o.status.readyReplicas, o.status.updatedReplicas, ready, live].all(n, n == o.spec.replicas))
disturbances:
  - name: one replica more
    requests:
      - patch: deployments[0]
        with: {spec: {replicas: "${{ replicas + 1 }}"}}
    reacted: made > 0
    undo:
      requests:
        - patch: deployments[0]
          with: {spec: {replicas: "${{ replicas }}"}}
      reacted: deleted > 0
  - name: a roll
    requests:
      - patch: deployments[0]
        with: {spec: {template: {metadata: {annotations: {scale.kubeletsim.dev/roll: "roll-${{ serial }}"}}}}}
    reacted: made + deleted > 0
  - name: a deleted pod
    requests:
      - delete: pods[0]
    reacted: made > 0
---
apiVersion: apps/v1
kind: Deployment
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
