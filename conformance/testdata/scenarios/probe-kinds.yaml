probe-grpc:
  about: A gRPC probe passes until the server reports NOT_SERVING.
  spec:
    containers:
    - name: app
      image: agnhost
      args: [grpc-health-checking, --delay-unhealthy-sec=9]
      readinessProbe: {grpc: {port: 5000}, initialDelaySeconds: 3, periodSeconds: 2, failureThreshold: 2}
  steps: [{until: ready}, {until: unready}, {sleep: 4}]
probe-tcp:
  about: A TCP probe of an open port passes.
  spec:
    containers: [{name: app, image: agnhost, args: [netexec], readinessProbe: {tcpSocket: {port: 8080}, initialDelaySeconds: 3, periodSeconds: 2}}]
  steps: [{until: ready}, {sleep: 4}]
probe-http-404:
  about: An HTTP probe of a path that the server does not know fails.
  spec:
    containers:
    - {name: app, image: agnhost, args: [liveness], readinessProbe: {httpGet: {path: /missing, port: 8080}, initialDelaySeconds: 3, periodSeconds: 2}}
  steps: [{until: phase=Running}, {sleep: 9}]
probe-http-500:
  about: An HTTP probe that is answered 500 fails.
  spec:
    containers:
    - {name: app, image: agnhost, args: [netexec], readinessProbe: {httpGet: {path: "/echo?code=500", port: 8080}, initialDelaySeconds: 3, periodSeconds: 2}}
  steps: [{until: phase=Running}, {sleep: 9}]
probe-redirect-local:
  about: A redirect to the same host is followed, and its target decides.
  spec:
    containers:
    - name: app
      image: agnhost
      args: [liveness]
      readinessProbe: {httpGet: {path: "/redirect?loc=%2Fhealthz", port: 8080}, initialDelaySeconds: 3, periodSeconds: 2, failureThreshold: 2}
  steps: [{until: ready}, {until: unready}, {sleep: 4}]
probe-redirect-away:
  about: A redirect to another host is not followed. The probe passes, with a warning.
  spec:
    containers:
    - name: app
      image: agnhost
      args: [liveness]
      readinessProbe: {httpGet: {path: "/redirect?loc=http%3A%2F%2Felsewhere.invalid%2F", port: 8080}, initialDelaySeconds: 3, periodSeconds: 2}
  steps: [{until: ready}, {sleep: 4}]
liveness-own-grace:
  about: A liveness kill takes the probe's grace period and not the pod's.
  spec:
    terminationGracePeriodSeconds: 40
    volumes: [{name: data, emptyDir: {}}]
    containers:
    - name: app
      image: busybox
      command: [sh, -c, "[ -f /data/seen ] && touch /tmp/healthy; touch /data/seen; sleep 600"]
      volumeMounts: [{name: data, mountPath: /data}]
      livenessProbe: {exec: {command: [cat, /tmp/healthy]}, initialDelaySeconds: 3, periodSeconds: 2, failureThreshold: 1, terminationGracePeriodSeconds: 4}
  steps: [{until: restarts=1}, {sleep: 6}]
liveness-never:
  about: A failed liveness probe ends a Never pod.
  spec:
    restartPolicy: Never
    terminationGracePeriodSeconds: 3
    containers:
    - {name: app, image: busybox, command: [sleep, "600"], livenessProbe: {exec: {command: ["false"]}, initialDelaySeconds: 3, periodSeconds: 2, failureThreshold: 2}}
  steps: [{until: phase=Failed}, {sleep: 5}]
startup-fails-always:
  about: A failed startup probe restarts the container of an Always pod, and the next one starts well.
  spec:
    terminationGracePeriodSeconds: 3
    volumes: [{name: data, emptyDir: {}}]
    containers:
    - name: app
      image: busybox
      command: [sh, -c, "[ -f /data/seen ] && touch /tmp/up; touch /data/seen; sleep 600"]
      volumeMounts: [{name: data, mountPath: /data}]
      startupProbe: {exec: {command: [cat, /tmp/up]}, initialDelaySeconds: 3, periodSeconds: 2, failureThreshold: 2}
  steps: [{until: ready}, {sleep: 4}]
