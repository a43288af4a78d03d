apiVersion: kubeletsim.dev/v1
kind: ScaleTest
metadata:
  name: joining-nodes
about: the number of nodes under --replicas DaemonSets, while more join
unit: nodes
queues: [daemonset, daemonset-node-updates]
rate: 0.3
size:
  nodes: load
  copies: "1"
  pods: load * replicas
adoptNodes: scale.kubeletsim.dev/joins=true
watch: [apps/v1/daemonsets, v1/nodes]
converged: >-
  daemonsets.all(o, o.status.observedGeneration == o.metadata.generation &&
    [o.status.currentNumberScheduled, o.status.numberReady, o.status.updatedNumberScheduled].all(n, n == o.status.desiredNumberScheduled))
disturbances:
  - name: a new node
    requests:
      - create: nodes
        with:
          apiVersion: v1
          kind: Node
          metadata:
            name: ${{ run }}-new-${{ serial }}
            labels: {scale.kubeletsim.dev/joins: "true"}
    # Its kubelet must first have reported.
    cued: nodes.exists(n, n.metadata.name == target.metadata.name && n.status.conditions.exists(c, c.type == 'Ready' && c.status == 'True'))
    reacted: made > 0
    converged: made >= replicas && ready == live
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: load-${{ index }}
  annotations:
    scale.kubeletsim.dev/repeat: ${{ replicas }}
spec:
  selector:
    matchLabels: {app: "load-${{ index }}"}
  template:
    metadata:
      labels: {app: "load-${{ index }}"}
    spec:
      containers:
        - {name: app, image: registry.k8s.io/pause:3.10.2}
