# A second program, which stays simulated. It has a webhook on pods, an aggregated API and a load balancer.
apiVersion: apps/v1
kind: Deployment
metadata: {name: dashboard}
spec:
  selector: {matchLabels: {app: dashboard}}
  template:
    metadata: {labels: {app: dashboard}}
    spec:
      containers: [{name: dashboard, image: example.com/flock-dashboard, ports: [{containerPort: 8443}]}]
---
apiVersion: v1
kind: Service
metadata: {name: dashboard}
spec: {type: LoadBalancer, selector: {app: dashboard}, ports: [{port: 443, targetPort: 8443}]}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1.dashboard.example.com}
spec:
  group: dashboard.example.com
  version: v1
  groupPriorityMinimum: 100
  versionPriority: 100
  service: {name: dashboard, namespace: {{ quote .Release.Namespace }} }
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: flock}
webhooks:
- name: pods.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig: {service: {name: dashboard, namespace: {{ quote .Release.Namespace }} }, caBundle: Cg==}
  namespaceSelector: {matchExpressions: [{key: kubernetes.io/metadata.name, operator: NotIn, values: [{{ quote .Release.Namespace }}]}]}
  rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
