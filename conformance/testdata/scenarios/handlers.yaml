probe-port-unnamed:
  about: A probe of a port name that the container lacks errs, and is not counted.
  spec: {containers: [{name: app, image: pause, livenessProbe: {httpGet: {port: web}, periodSeconds: 2, failureThreshold: 1}}]}
  steps: [{until: ready}, {sleep: 7}]
probe-command-missing:
  about: An exec probe whose command is not there errs, and is not counted.
  spec: {containers: [{name: app, image: busybox, command: [sleep, "600"], livenessProbe: {exec: {command: [/check]}, periodSeconds: 3, failureThreshold: 1}}]}
  steps: [{until: ready}, {sleep: 7}]
liveness-exit-zero:
  about: Under OnFailure a container that fails its liveness probe runs its preStop hook, and restarts though it exits 0.
  spec:
    restartPolicy: OnFailure
    containers:
    - name: app
      image: pause
      livenessProbe: {tcpSocket: {port: 81}, initialDelaySeconds: 5, periodSeconds: 2, failureThreshold: 1}
      lifecycle: {preStop: {sleep: {seconds: 2}}}
  steps: [{until: restarts=1}, {sleep: 3}]
hook-tcp-socket:
  about: A tcpSocket hook passes validation, and fails when it is run.
  spec: {restartPolicy: Never, containers: [{name: app, image: pause, lifecycle: {postStart: {tcpSocket: {port: 80}}}}]}
  steps: [{until: phase=Succeeded}, {sleep: 4}]
sidecar-post-start:
  about: A sidecar's postStart hook holds up the app.
  spec:
    initContainers: [{name: side, image: pause, restartPolicy: Always, lifecycle: {postStart: {sleep: {seconds: 4}}}}]
    containers: [{name: app, image: pause}]
  steps: [{until: ready}, {sleep: 3}]
sidecar-init-fails:
  about: A sidecar is stopped when an init container after it fails the pod.
  spec:
    restartPolicy: Never
    initContainers: [{name: side, image: pause, restartPolicy: Always}, {name: init, image: busybox, command: [sh, -c, "sleep 3; exit 2"]}]
    containers: [{name: app, image: pause}]
  steps: [{until: phase=Failed}, {sleep: 4}]
