apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata:
      labels: {app: web}
    spec:
      initContainers:
        - name: wait
          image: busybox:1.37
          command: [sh, -c, "until nslookup db; do sleep 2; done; sleep 3"]
      containers:
        - name: app
          image: nginx:1.29
          readinessProbe:
            httpGet: {port: 80}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: report
spec:
  template:
    metadata:
      annotations:
        kubeletsim.dev/run-time: 20s
        kubeletsim.dev/exit-code: "3"
        kubeletsim.dev/run-tim: 5s
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: example.com/report:2
---
apiVersion: v1
kind: Pod
metadata:
  name: crasher
spec:
  containers:
    - name: app
      image: busybox:1.37
      command: [sh, -c, "migrate --all; sleep 5; exit 1"]
