sidecar-crash:
  about: A sidecar that crashes is restarted even in a Never pod, and the app runs on.
  spec:
    restartPolicy: Never
    volumes: [{name: data, emptyDir: {}}]
    initContainers:
    - name: sidecar
      image: busybox
      restartPolicy: Always
      command: [sh, -c, "[ -f /data/seen ] && sleep 600; sleep 5; touch /data/seen; exit 1"]
      volumeMounts: [{name: data, mountPath: /data}]
    containers: [{name: app, image: pause}]
  steps: [{until: restarts=1}, {until: ready}, {sleep: 4}]
sidecar-readiness:
  about: The app does not wait for the sidecar's readiness, but the pod's readiness does.
  spec:
    initContainers:
    - name: sidecar
      image: busybox
      restartPolicy: Always
      command: [sh, -c, "sleep 7; touch /tmp/ok; sleep 600"]
      readinessProbe: {exec: {command: [cat, /tmp/ok]}, periodSeconds: 2}
    containers: [{name: app, image: pause}]
  steps: [{until: ready}, {sleep: 4}]
sidecar-liveness:
  about: A failed liveness probe restarts the sidecar alone.
  spec:
    initContainers:
    - name: sidecar
      image: agnhost
      args: [liveness]
      restartPolicy: Always
      livenessProbe: {httpGet: {path: /healthz, port: 8080}, initialDelaySeconds: 3, periodSeconds: 2, failureThreshold: 2}
    containers: [{name: app, image: pause}]
  steps: [{until: restarts=1}, {sleep: 4}]
sidecar-stop-order:
  about: Sidecars stop after the app, the last first. Each exits with the number of containers that ended before it.
  spec:
    volumes: [{name: data, emptyDir: {}}]
    initContainers:
    - name: first
      image: busybox
      restartPolicy: Always
      command: &count [sh, -c, "trap 'n=`cat /data/n`; sleep 2; echo $((n + 1)) > /data/n; exit $n' TERM; echo 0 > /data/n; sleep 600 & wait"]
      volumeMounts: &data [{name: data, mountPath: /data}]
    - {name: second, image: busybox, restartPolicy: Always, command: *count, volumeMounts: *data}
    containers: [{name: app, image: busybox, command: *count, volumeMounts: *data}]
  steps: [{until: ready}, {sleep: 3}, {delete: {}}, {until: gone}]
