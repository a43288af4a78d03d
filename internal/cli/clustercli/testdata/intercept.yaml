# An operator whose certificate nobody has made, with variables and mounts that must not reach the machine.
apiVersion: v1
kind: Namespace
metadata: {name: ops}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: manager, namespace: ops}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings, namespace: ops}
data: {level: one, sh: "#!/bin/sh\necho the pod's own shell"}
---
apiVersion: v1
kind: Secret
metadata: {name: login, namespace: ops}
stringData: {password: swordfish}
---
apiVersion: v1
kind: Service
metadata: {name: manager, namespace: ops}
spec: {selector: {app: manager}, ports: [{name: hook, port: 443, targetPort: hook}, {name: sidecar, port: 8443}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: manager, namespace: ops}
spec:
  replicas: 2
  selector: {matchLabels: {app: manager}}
  template:
    metadata:
      labels: {app: manager}
      annotations: {kubeletsim.dev/assume-objects: "true", kubectl.kubernetes.io/default-container: manager}
    spec:
      serviceAccountName: manager
      volumes:
      - {name: tls, secret: {secretName: tls}}
      - {name: settings, configMap: {name: settings, defaultMode: 0755}}
      - {name: login, secret: {secretName: login}}
      - {name: scratch, emptyDir: {}}
      - {name: host, hostPath: {path: /etc}}
      containers:
      - {name: sidecar, image: example.com/sidecar, ports: [{containerPort: 8443}]}
      - name: manager
        image: example.com/manager
        args: [--config=/etc/manager/level, --name=$(GREETING)]
        ports: [{name: hook, containerPort: 443}]
        env:
        - {name: POD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
        - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
        - {name: GREETING, value: hello $(POD_NAMESPACE)}
        - {name: PASSWORD, valueFrom: {secretKeyRef: {name: login, key: password}}}
        - {name: SETTINGS, value: /etc/manager}
        - {name: PATH, value: /bin}
        - {name: LD_PRELOAD, value: /bin/sh}
        - {name: TMPDIR, value: /elsewhere}
        volumeMounts:
        - {name: tls, mountPath: /tmp/k8s-webhook-server/serving-certs}
        - {name: settings, mountPath: /etc/manager}
        - {name: settings, mountPath: /bin}
        - {name: login, mountPath: /etc/manager/password, subPath: password}
        - {name: login, mountPath: /../../escaped}
        - {name: scratch, mountPath: /scratch}
        - {name: host, mountPath: /host}
