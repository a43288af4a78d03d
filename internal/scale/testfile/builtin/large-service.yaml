apiVersion: kubeletsim.dev/v1
kind: ScaleTest
metadata:
  name: large-service
about: the number of pods behind one Service
unit: endpoints
queues: [endpoint_slice, endpoint]
rate: 2
size:
  copies: "1"
  pods: load
watch: [discovery.k8s.io/v1/endpointslices]
converged: >-
  ready == load && endpointslices.filter(s, s.endpoints != null).map(s, s.endpoints).flatten().filter(e, e.conditions.ready).size() >= load - 1
disturbances:
  - name: a pod that leaves the Service
    requests:
      - patch: pods[serial % load]
        with: {metadata: {labels: {serving: "no"}}}
    reacted: >-
      endpointslices.filter(s, s.endpoints != null).map(s, s.endpoints).flatten().filter(e, e.conditions.ready).size() == load - 1
    undo:
      requests:
        - patch: previous
          with: {metadata: {labels: {serving: "yes"}}}
      reacted: >-
        endpointslices.filter(s, s.endpoints != null).map(s, s.endpoints).flatten().filter(e, e.conditions.ready).size() == load
---
apiVersion: v1
kind: Service
metadata:
  name: load
spec:
  selector: {app: load, serving: "yes"}
  ports: [{port: 80}]
---
apiVersion: apps/v1
kind: ReplicaSet
metadata:
  name: load
spec:
  replicas: ${{ load }}
  selector:
    matchLabels: {app: load}
  template:
    metadata:
      labels: {app: load, serving: "yes"}
    spec:
      containers:
        - {name: app, image: registry.k8s.io/pause:3.10.2}
