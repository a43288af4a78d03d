apiVersion: kubeletsim.dev/v1
kind: ScaleTest
name: statefulsets
about: the number of StatefulSets
unit: StatefulSets
queues: [statefulset]
disturbances:
- name: grow
  patch:
    spec:
      replicas: ${replicas + 1}
  reacted: size(made) > 0
- name: roll
  patch:
    spec:
      template:
        metadata:
          annotations:
            scale.kubeletsim.dev/roll: ${string(serial)}
  reacted: size(made) > 0 || deleted > 0
- name: shrink
  undoes: grow
  patch:
    spec:
      replicas: ${replicas}
  reacted: deleted > 0
- name: delete-pod
  target: Pod
  delete: true
  # The controller makes another only when this one is gone.
  cued: target == null
  reacted: size(made) > 0
converged: >-
  object.status.observedGeneration == object.metadata.generation &&
  [object.status.replicas, object.status.readyReplicas, object.status.updatedReplicas, ready, size(pods)].all(n, n == object.spec.replicas)
---
apiVersion: apps/v1
kind: StatefulSet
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
      containers:
      - name: app
        image: registry.k8s.io/pause:3.10.2
