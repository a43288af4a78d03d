# What the wire profile is compared on. docs/fidelity.md gives the method.
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data: {colour: green}
---
apiVersion: v1
kind: Secret
metadata: {name: key}
stringData: {word: open}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 8
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      volumes: [{name: settings, configMap: {name: settings}}]
      containers:
        - name: app
          image: registry.k8s.io/pause:3.10.2
          envFrom: [{secretRef: {name: key}}]
          volumeMounts: [{name: settings, mountPath: /settings}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  replicas: 4
  podManagementPolicy: Parallel
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec:
      terminationGracePeriodSeconds: 3
      initContainers: [{name: prepare, image: "busybox:1", command: [sleep, "2"]}]
      containers:
        - name: app
          image: busybox:1
          command: [sleep, "3600"]
          readinessProbe: {exec: {command: ["true"]}, initialDelaySeconds: 3, periodSeconds: 2}
---
apiVersion: batch/v1
kind: Job
metadata: {name: batch}
spec:
  completions: 8
  parallelism: 4
  template:
    spec:
      restartPolicy: Never
      containers: [{name: app, image: "busybox:1", command: [sleep, "3"]}]
