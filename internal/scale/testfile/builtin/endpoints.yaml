apiVersion: kubeletsim.dev/v1
kind: ScaleTest
name: endpoints
about: the number of Services, whose pods leave and join them
unit: Services
queues: [endpoint_slice, endpoint]
rate: 10
watch:
- {apiVersion: discovery.k8s.io/v1, kind: EndpointSlice}
disturbances:
- name: leave
  target: Pod
  patch:
    metadata:
      labels: {serving: "no"}
  reacted: >-
    objects.EndpointSlice.map(s, s.endpoints == null ? [] : s.endpoints).flatten().filter(e, e.conditions.ready).size() == replicas - 1
- name: join
  undoes: leave
  target: Pod
  patch:
    metadata:
      labels: {serving: "yes"}
  reacted: >-
    objects.EndpointSlice.map(s, s.endpoints == null ? [] : s.endpoints).flatten().filter(e, e.conditions.ready).size() == replicas
converged: >-
  ready == replicas &&
  objects.EndpointSlice.map(s, s.endpoints == null ? [] : s.endpoints).flatten().filter(e, e.conditions.ready).size() ==
  pods.filter(p, p.metadata.labels.serving == 'yes').size()
---
apiVersion: v1
kind: Service
metadata:
  name: load
spec:
  selector: {app: load, serving: "yes"}
  ports:
  - port: 80
---
apiVersion: v1
kind: Pod
metadata:
  labels: {app: load, serving: "yes"}
  name: load
  annotations:
    scale.kubeletsim.dev/repeat: ${replicas}
spec:
  containers:
  - name: app
    image: registry.k8s.io/pause:3.10.2
