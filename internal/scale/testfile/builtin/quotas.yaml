apiVersion: kubeletsim.dev/v1
kind: ScaleTest
metadata:
  name: quotas
about: the number of namespaces with a ResourceQuota and a Deployment each
unit: quotas
queues: [resource_quota_primary, resource_quota_priority, deployment, replicaset]
size:
  namespaces: load
watch: [apps/v1/deployments, v1/resourcequotas]
converged: >-
  deployments.all(o, o.status.observedGeneration == o.metadata.generation &&
    [o.status.replicas, o.status.readyReplicas, o.status.updatedReplicas, ready, live].all(n, n == o.spec.replicas)) &&
  resourcequotas.all(q, int(q.status.used.pods) == live)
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
---
apiVersion: v1
kind: ResourceQuota
metadata:
  name: load
spec:
  hard: {pods: 1M}
