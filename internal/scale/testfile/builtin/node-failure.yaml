apiVersion: kubeletsim.dev/v1
kind: ScaleTest
name: node-failure
about: the percentage of the nodes that fail at once, and then return
unit: percent of the nodes failing
queues: [node_lifecycle_controller, node_lifecycle_controller_pods, noexec_taint_node, noexec_taint_pod]
failsNodes: true
replicas: 10
# These only show when a controller that has just started has caught up.
disturbances:
- name: grow
  patch:
    spec:
      replicas: ${replicas + 1}
  reacted: size(made) > 0
- name: shrink
  undoes: grow
  patch:
    spec:
      replicas: ${replicas}
  reacted: deleted > 0
converged: >-
  object.status.observedGeneration == object.metadata.generation &&
  [object.status.replicas, object.status.readyReplicas, object.status.updatedReplicas, ready, size(pods)].all(n, n == object.spec.replicas)
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: load
spec:
  replicas: ${replicas}
  selector:
    matchLabels: {app: load}
  template:
    metadata:
      labels: {app: load}
    spec:
      # The default is 5 minutes, and then no step would see an eviction.
      tolerations:
      - {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 5}
      containers:
      - name: app
        image: registry.k8s.io/pause:3.10.2
