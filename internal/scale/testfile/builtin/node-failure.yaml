apiVersion: kubeletsim.dev/v1
kind: ScaleTest
metadata:
  name: node-failure
about: the percentage of the nodes that fail at once, and then return
unit: percent of the nodes failing
queues: [node_lifecycle_controller, node_lifecycle_controller_pods, noexec_taint_node, noexec_taint_pod]
failsNodes: true
replicas: 10
size:
  copies: nodeCount
  pods: nodeCount * replicas + nodeCount / 2
watch: [apps/v1/deployments]
converged: >-
  deployments.all(o, o.status.observedGeneration == o.metadata.generation &&
    [o.status.replicas, o.status.readyReplicas, o.status.updatedReplicas, ready, live].all(n, n == o.spec.replicas))
# These only show when a restarted controller manager has caught up.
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
      # This takes the place of the default of 5 minutes, so that a step sees evictions.
      tolerations:
        - {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 5}
      containers:
        - {name: app, image: registry.k8s.io/pause:3.10.2}
