apiVersion: kubeletsim.dev/v1
kind: ScaleTest
name: daemonsets
about: the number of DaemonSets, all on the first --replicas nodes
unit: DaemonSets
queues: [daemonset]
sameNodes: true
disturbances:
- name: roll
  patch:
    spec:
      template:
        metadata:
          annotations:
            scale.kubeletsim.dev/roll: ${string(serial)}
  reacted: size(made) > 0 || deleted > 0
- name: delete-pod
  target: Pod
  delete: true
  # The controller makes another only when this one is gone.
  cued: target == null
  reacted: size(made) > 0
converged: >-
  object.status.observedGeneration == object.metadata.generation &&
  [object.status.currentNumberScheduled, object.status.numberReady, object.status.updatedNumberScheduled, ready, size(pods)].all(n, n == replicas)
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: load
spec:
  # One node at a time would make a roll last as long as there are nodes.
  updateStrategy:
    rollingUpdate: {maxUnavailable: 25%}
  selector:
    matchLabels: {app: load}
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
                values: ${nodes}
      containers:
      - name: app
        image: registry.k8s.io/pause:3.10.2
