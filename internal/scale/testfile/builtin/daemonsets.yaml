apiVersion: kubeletsim.dev/v1
kind: ScaleTest
metadata:
  name: daemonsets
about: the number of DaemonSets, each on --replicas nodes
unit: DaemonSets
queues: [daemonset]
validations:
  - rule: replicas <= nodeCount
    message: a DaemonSet cannot have more pods than there are nodes; give fewer --replicas or more --nodes
# All copies are alike, and so are on the same nodes.
size:
  podsPerNode: 2 * load + 110
  pods: "0"
watch: [apps/v1/daemonsets]
converged: >-
  daemonsets.all(o, o.status.observedGeneration == o.metadata.generation &&
    [o.status.currentNumberScheduled, o.status.numberReady, o.status.updatedNumberScheduled, ready, live].all(n, n == o.status.desiredNumberScheduled))
disturbances:
  - name: a roll
    requests:
      - patch: daemonsets[0]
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
kind: DaemonSet
metadata:
  name: load
spec:
  selector:
    matchLabels: {app: load}
  # One node at a time would make a roll last as long as the cluster is large.
  updateStrategy:
    rollingUpdate: {maxUnavailable: 25%}
  template:
    metadata:
      labels: {app: load}
    spec:
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions:
                  - key: kubernetes.io/hostname
                    operator: In
                    values: ${{ lists.range(replicas).map(i, group + '-' + string(i)) }}
      containers:
        - {name: app, image: registry.k8s.io/pause:3.10.2}
