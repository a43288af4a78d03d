apiVersion: kubeletsim.dev/v1
kind: ScaleTest
metadata:
  name: garbage
about: the number of Deployments, under cascading and namespace deletions
unit: Deployments
queues: [garbage_collector_attempt_to_delete, garbage_collector_graph_changes, namespace]
# To empty a namespace takes a request for every kind.
rate: 2
watch: [apps/v1/deployments, v1/namespaces]
converged: >-
  deployments.all(o, o.status.observedGeneration == o.metadata.generation &&
    [o.status.replicas, o.status.readyReplicas, o.status.updatedReplicas, ready, live].all(n, n == o.spec.replicas)) &&
  size(deployments) == 1
disturbances:
  - name: a deleted Deployment
    requests:
      - delete: deployments[0]
    reacted: deleted > 0
    converged: size(deployments) == 0 && size(pods) == 0
    undo:
      requests:
        - create: deployments
          with: ${{ previous }}
      reacted: made > 0
  - name: a new namespace
    requests:
      - create: namespaces
        with:
          apiVersion: v1
          kind: Namespace
          metadata:
            name: ${{ run }}-new-${{ serial }}
    undo:
      requests:
        - delete: previous
      # The controller leaves a namespace alone for five seconds, and then empties it of every kind.
      allow: duration('5s')
      reacted: size(namespaces) == 0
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
