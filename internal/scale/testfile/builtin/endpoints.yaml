apiVersion: kubeletsim.dev/v1
kind: ScaleTest
metadata:
  name: endpoints
about: the number of Services, under changes of their pods' readiness
unit: Services
queues: [endpoint_slice, endpoint]
# One disturbance costs little, and the profiles need their samples.
rate: 10
size:
  pods: load * replicas
watch: [discovery.k8s.io/v1/endpointslices]
converged: >-
  size(endpointslices) > 0 && ready >= math.greatest(replicas - 1, 0) && live == replicas &&
  endpointslices.filter(s, s.endpoints != null).map(s, s.endpoints).flatten().filter(e, e.conditions.ready).size() == ready
disturbances:
  - name: a closed readiness gate
    requests:
      - patch: pods[0]
        subresource: status
        with: {status: {conditions: [{type: scale.kubeletsim.dev/serving, status: "False"}]}}
    # The kubelet must first have changed the pod's readiness.
    cued: ready == replicas - 1
    reacted: >-
      endpointslices.filter(s, s.endpoints != null).map(s, s.endpoints).flatten().filter(e, e.conditions.ready).size() == replicas - 1
    undo:
      requests:
        - patch: pods[0]
          subresource: status
          with: {status: {conditions: [{type: scale.kubeletsim.dev/serving, status: "True"}]}}
      # The kubelet must first have changed the pod's readiness.
      cued: ready == replicas
      reacted: >-
        endpointslices.filter(s, s.endpoints != null).map(s, s.endpoints).flatten().filter(e, e.conditions.ready).size() == replicas
---
apiVersion: v1
kind: Service
metadata:
  name: load
spec:
  selector: {app: load}
  ports: [{port: 80}]
---
apiVersion: v1
kind: Pod
metadata:
  name: load-${{ index }}
  labels: {app: load}
  annotations:
    scale.kubeletsim.dev/repeat: ${{ replicas }}
spec:
  # The gate lets the test decide whether the pod is ready, whatever its probes.
  readinessGates: [{conditionType: scale.kubeletsim.dev/serving}]
  containers:
    - {name: app, image: registry.k8s.io/pause:3.10.2}
status:
  conditions: [{type: scale.kubeletsim.dev/serving, status: "True"}]
