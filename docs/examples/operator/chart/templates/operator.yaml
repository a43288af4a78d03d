apiVersion: apps/v1
kind: Deployment
metadata: {name: operator}
spec:
  selector: {matchLabels: {app: operator}}
  template:
    metadata:
      labels: {app: operator}
      annotations: {{ toJson .Values.podAnnotations }}
    spec:
      serviceAccountName: operator
      volumes: [{name: certificate, secret: {secretName: operator-tls}}]
      containers:
      - name: operator
        image: example.com/flock-operator
        args: ["--webhook-port={{ .Values.webhookPort }}"]
        env:
        - {name: POD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
        - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
        ports: [{name: webhook, containerPort: {{ .Values.webhookPort }} }]
        volumeMounts: [{name: certificate, mountPath: /tmp/k8s-webhook-server/serving-certs}]
---
apiVersion: v1
kind: Service
metadata: {name: operator}
spec: {selector: {app: operator}, ports: [{port: 443, targetPort: webhook}]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: flock}
webhooks:
- name: flocks.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig: {service: {name: operator, namespace: {{ quote .Release.Namespace }}, path: /validate}}
  rules: [{apiGroups: [example.com], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [flocks]}]
