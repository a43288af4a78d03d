apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
data:
  mode: fast
---
apiVersion: v1
kind: Secret
metadata:
  name: token
data:
  a: b25l
  b: b2xk
stringData:
  b: two
---
apiVersion: v1
kind: Service
metadata:
  name: web
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: shop
  creationTimestamp: 2026-01-02T03:04:05Z
spec:
  replicas: 3
  selector:
    matchLabels: &labels
      app: web
  template:
    metadata:
      labels: *labels
      annotations:
        kubeletsim.dev/exit-code: "1"
    spec:
      terminationGracePeriodSeconds: 5
      hostNetwork: true
      containers:
        - name: main
          image: nginx:1.25
          command:
            - sh
            - -c
            - |
              echo ready
              sleep 10
          env:
            - name: VERSION
              value: "1.10"
          resources:
            requests:
              cpu: 0.5
              memory: 64Mi
          readinessProbe:
            httpGet:
              port: 8080
      volumes:
        - name: settings
          configMap:
            name: settings
            defaultMode: 0644
