apiVersion: kubeletsim.dev/v1
kind: ScaleTest
metadata:
  name: autoscalers
about: the number of Deployments with a HorizontalPodAutoscaler each
unit: autoscalers
queues: [horizontalpodautoscaler]
metricsAPI: true
resyncSeconds: 15
watch: [apps/v1/deployments, autoscaling/v2/horizontalpodautoscalers]
converged: >-
  deployments.all(o, o.status.observedGeneration == o.metadata.generation &&
    [o.status.replicas, o.status.readyReplicas, o.status.updatedReplicas, ready, live].all(n, n == o.spec.replicas)) &&
  deployments[0].spec.replicas == horizontalpodautoscalers[0].spec.minReplicas
# The controller may look at each autoscaler only every 15 seconds.
disturbances:
  - name: one replica more
    requests:
      - patch: horizontalpodautoscalers[0]
        with: {spec: {minReplicas: "${{ replicas + 1 }}", maxReplicas: "${{ replicas + 1 }}"}}
    allow: duration('15s')
    reacted: made > 0
    undo:
      requests:
        - patch: horizontalpodautoscalers[0]
          with: {spec: {minReplicas: "${{ replicas }}", maxReplicas: "${{ replicas }}"}}
      allow: duration('15s')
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
      containers:
        - name: app
          image: registry.k8s.io/pause:3.10.2
          resources: {requests: {cpu: 10m}}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: load
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: load}
  minReplicas: ${{ replicas }}
  maxReplicas: ${{ replicas }}
