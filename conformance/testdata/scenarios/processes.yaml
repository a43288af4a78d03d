shared-pid-term:
  about: With shareProcessNamespace the command is not process 1, so SIGTERM ends it at once.
  spec:
    shareProcessNamespace: true
    terminationGracePeriodSeconds: 10
    containers:
    - name: app
      image: busybox
      command: [sleep, '600']
  steps:
  - {until: ready}
  - {sleep: 3}
  - delete: {}
  - {until: gone}
debug-target-waits:
  about: An ephemeral container whose target has not been created is held up.
  spec:
    initContainers:
    - name: init
      image: busybox
      command: [sleep, '600']
    containers:
    - {name: app, image: pause}
  steps:
  - {until: running=init}
  - {sleep: 3}
  - patch:
      spec:
        ephemeralContainers:
        - name: debug
          image: busybox
          command: [sleep, '600']
          targetContainerName: app
    to: ephemeralcontainers
  - {sleep: 7}
shared-pid-signal:
  about: With shareProcessNamespace one container ends another's command by its name.
  spec:
    restartPolicy: Never
    shareProcessNamespace: true
    containers:
    - {name: proxy, image: busybox, command: [tail, -f, /dev/null]}
    - {name: work, image: busybox, command: [sh, -c, "sleep 3; killall tail || exit 1; sleep 4"]}
  steps: [{until: phase=Failed}, {sleep: 4}]
shared-pid-watch:
  about: With shareProcessNamespace process 1 is the sandbox's, and one container waits for another's command to end.
  spec:
    restartPolicy: Never
    shareProcessNamespace: true
    containers:
    - {name: work, image: busybox, command: [timeout, "4", tail, -f, /dev/null]}
    - name: watcher
      image: busybox
      command: [sh, -c, "sleep 1; pidof tail || exit 1; while pidof tail; do sleep 1; done; sleep 3; echo -n `pidof pause` > /dev/termination-log"]
  steps: [{until: phase=Failed}, {sleep: 4}]
shared-pid-other-user:
  about: A process that is not root's cannot signal another user's.
  spec:
    restartPolicy: Never
    shareProcessNamespace: true
    containers:
    - {name: proxy, image: pause}
    - name: work
      image: busybox
      command: [sh, -c, "sleep 3; kill 1 2> /dev/termination-log"]
      securityContext: {runAsUser: 1000}
  steps: [{until: ready}, {until: unready}, {sleep: 4}]
shared-pid-sandbox-killed:
  about: A signal that ends the sandbox's process 1 ends all containers, and they start again in a new sandbox.
  spec:
    shareProcessNamespace: true
    volumes: [{name: d, emptyDir: {}}]
    containers:
    - name: app
      image: busybox
      command: [sh, -c, "sleep 3; [ -e /d/done ] || { touch /d/done; kill 1; }; sleep 600"]
      volumeMounts: [{name: d, mountPath: /d}]
  steps: [{until: restarts=1}, {sleep: 6}]
host-pid-term:
  about: With hostPID the command is not process 1 either.
  spec: {hostPID: true, containers: [{name: app, image: busybox, command: [sleep, "600"]}]}
  steps: [{until: ready}, {sleep: 3}, {delete: {}}, {until: gone}]
debug-target-signal:
  about: An ephemeral container signals its target's process 1, and dies with it.
  spec:
    containers: [{name: app, image: busybox, command: [sh, -c, "trap 'exit 7' USR1; sleep 600 & wait"]}]
  steps:
  - {until: ready}
  - {sleep: 3}
  - patch: {spec: {ephemeralContainers: [{name: debug, image: busybox, targetContainerName: app, command: [sh, -c, "sleep 3; kill -USR1 1; sleep 600"]}]}}
    to: ephemeralcontainers
  - {until: restarts=1}
  - {sleep: 4}
debug-target-ended:
  about: The runtime refuses an ephemeral container whose target has ended.
  spec:
    initContainers: [{name: init, image: busybox, command: [sleep, "2"]}]
    containers: [{name: app, image: pause}]
  steps:
  - {until: ready}
  - {sleep: 3}
  - patch: {spec: {ephemeralContainers: [{name: debug, image: busybox, targetContainerName: init, command: [sleep, "600"]}]}}
    to: ephemeralcontainers
  - {sleep: 3}
  - {patch: {metadata: {labels: {sync: again}}}}
  - {sleep: 3}
debug-delete:
  about: An ephemeral container is stopped with its pod, and its exit code does not decide the phase.
  spec: {terminationGracePeriodSeconds: 3, containers: [{name: app, image: pause}]}
  steps:
  - {until: ready}
  - {sleep: 2}
  - {patch: {spec: {ephemeralContainers: [{name: debug, image: busybox, command: [sleep, "600"]}]}}, to: ephemeralcontainers}
  - {sleep: 4}
  - {delete: {}}
  - {until: gone}
