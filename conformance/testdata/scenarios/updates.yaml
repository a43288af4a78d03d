deadline-after-updates:
  about: A pod with probes and hooks is relabelled twice, and then given a deadline that has passed.
  metadata:
    finalizers: [example.com/hold]
  spec:
    restartPolicy: Always
    terminationGracePeriodSeconds: 1
    initContainers: []
    containers:
    - name: app0
      image: busybox
      command: [sh, -c, trap 'exit 0' TERM; touch /tmp/up /tmp/ready /tmp/live; httpd -p 8000 -h /tmp; echo >> /d/app0; case `wc -l < /d/app0` in esac; sleep 600
          & wait $!]
      volumeMounts:
      - {name: d, mountPath: /d}
      lifecycle:
        preStop:
          httpGet: {path: /live, port: 8000}
      livenessProbe:
        tcpSocket: {port: 8000}
        initialDelaySeconds: 3
        periodSeconds: 2
        timeoutSeconds: 2
        failureThreshold: 2
      resources:
        requests: {cpu: 10m, memory: 16Mi}
        limits: {memory: 64Mi}
    - name: app1
      image: busybox
      command: [sh, -c, trap 'sleep 3; exit 1' TERM; touch /tmp/up /tmp/ready /tmp/live; httpd -p 8001 -h /tmp; echo >> /d/app1; case `wc -l < /d/app1` in esac; sleep
          600 & wait $!]
      volumeMounts:
      - {name: d, mountPath: /d}
      resources:
        requests: {cpu: 10m, memory: 16Mi}
        limits: {memory: 64Mi}
      lifecycle:
        preStop:
          sleep: {seconds: 1}
      startupProbe:
        exec:
          command: [cat, /tmp/up]
        initialDelaySeconds: 3
        periodSeconds: 2
        timeoutSeconds: 2
        failureThreshold: 1
      livenessProbe:
        tcpSocket: {port: 8001}
        initialDelaySeconds: 3
        periodSeconds: 2
        timeoutSeconds: 2
        failureThreshold: 1
    volumes:
    - name: d
      emptyDir: {}
  steps:
  - {until: running=app1}
  - {sleep: 9}
  - patch:
      metadata:
        labels: {app1: seen}
  - {sleep: 4}
  - patch:
      metadata:
        labels: {app0: seen}
  - {sleep: 4}
  - patch:
      spec: {activeDeadlineSeconds: 1}
  - {sleep: 9}
init-image-changed:
  about: A new image leaves an init container that runs alone.
  spec:
    initContainers: [{name: init, image: busybox, command: [sleep, "7"]}]
    containers: [{name: app, image: pause}]
  steps: [{until: running=init}, {sleep: 2}, {patch: {spec: {initContainers: [{name: init, image: agnhost}]}}}, {until: ready}, {sleep: 3}]
sidecar-image-changed:
  about: A new image restarts a sidecar, even in a pod that never restarts.
  spec:
    restartPolicy: Never
    initContainers: [{name: side, image: pause, restartPolicy: Always}]
    containers: [{name: app, image: pause}]
  steps: [{until: ready}, {sleep: 3}, {patch: {spec: {initContainers: [{name: side, image: agnhost}]}}}, {until: restarts=1}, {sleep: 4}]
image-changed-to-missing:
  about: A container is stopped for a new image before that is known to be there, and a pod that never restarts then ends.
  spec: {restartPolicy: Never, containers: [{name: app, image: pause}]}
  steps: [{until: ready}, {sleep: 3}, {patch: {spec: {containers: [{name: app, image: "registry.invalid/missing:5"}]}}}, {sleep: 8}]
deadline-before-start:
  about: A deadline fails a pod whose container never started.
  spec: {activeDeadlineSeconds: 5, containers: [{name: app, image: "example.com/never-pulled:3", imagePullPolicy: Never}]}
  steps: [{until: phase=Failed}, {sleep: 5}]
deadline-after-success:
  about: A deadline that passes after the pod has succeeded changes nothing.
  spec: {restartPolicy: Never, containers: [{name: app, image: busybox, command: [sleep, "3"]}]}
  steps: [{until: phase=Succeeded}, {sleep: 4}, {patch: {spec: {activeDeadlineSeconds: 1}}}, {sleep: 4}]
delete-rejected:
  about: A rejected pod gets a worker, and with it container statuses, only once it is deleted.
  metadata: {finalizers: [example.com/hold]}
  spec: {nodeSelector: {example.com/absent: "yes"}, containers: [{name: app, image: pause}]}
  steps: [{until: phase=Failed}, {sleep: 2}, {delete: {}}, {sleep: 6}]
one-of-two-waits:
  about: A pod stays Pending while one container runs and another has never started.
  spec: {containers: [{name: absent, image: "example.com/never-pulled:4", imagePullPolicy: Never}, {name: app, image: pause}]}
  steps: [{until: running=app}, {sleep: 3}, {delete: {}}, {until: gone}]
