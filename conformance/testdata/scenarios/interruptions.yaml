delete-during-init:
  about: A pod deleted during init ends Failed, and its app never starts.
  spec:
    terminationGracePeriodSeconds: 4
    initContainers:
    - {name: first, image: busybox, command: [sleep, "600"]}
    - {name: second, image: busybox, command: [sleep, "1"]}
    containers: [{name: app, image: pause}]
  steps: [{until: running=first}, {sleep: 3}, {delete: {}}, {until: gone}]
delete-during-back-off:
  about: A pod deleted during a crash back-off goes without waiting for it.
  spec: {containers: [{name: app, image: busybox, command: [sh, -c, "sleep 3; exit 1"]}]}
  steps: [{until: restarts=1}, {until: unready}, {sleep: 3}, {delete: {}}, {until: gone}]
delete-during-post-start:
  about: A pod is deleted while its postStart hook runs.
  spec:
    terminationGracePeriodSeconds: 4
    containers: [{name: app, image: busybox, command: [sleep, "600"], lifecycle: {postStart: {exec: {command: [sleep, "12"]}}}}]
  steps: [{sleep: 5}, {delete: {}}, {until: gone}]
delete-during-volume-wait:
  about: A deletion ends the wait for a volume that cannot be mounted.
  spec:
    volumes: [{name: absent, configMap: {name: absent}}]
    containers: [{name: app, image: pause, volumeMounts: [{name: absent, mountPath: /absent}]}]
  steps: [{sleep: 6}, {delete: {}}, {until: gone}]
delete-forced:
  about: A forced deletion removes the pod at once, and the kubelet still stops its container.
  spec: {containers: [{name: app, image: pause}]}
  steps: [{until: ready}, {sleep: 3}, {delete: {gracePeriodSeconds: 0}}, {until: gone}, {sleep: 4}]
pre-stop-exec:
  about: An exec preStop hook runs in the container before SIGTERM, whose trap sees what it wrote.
  spec:
    containers:
    - name: app
      image: busybox
      command: [sh, -c, "trap 'exit `cat /tmp/code`' TERM; echo 1 > /tmp/code; sleep 600 & wait"]
      lifecycle: {preStop: {exec: {command: [sh, -c, "sleep 4; echo 0 > /tmp/code"]}}}
  steps: [{until: ready}, {sleep: 3}, {delete: {}}, {until: gone}]
pre-stop-fails:
  about: A failed preStop hook gives an event, and the kill goes on.
  spec:
    containers:
    - name: app
      image: busybox
      command: [sh, -c, "trap 'exit 0' TERM; sleep 600 & wait"]
      lifecycle: {preStop: {exec: {command: [sh, -c, "sleep 2; exit 1"]}}}
  steps: [{until: ready}, {sleep: 3}, {delete: {}}, {until: gone}]
pre-stop-http:
  about: An HTTP preStop hook reaches the container's own server.
  spec:
    containers: [{name: app, image: agnhost, args: [netexec], lifecycle: {preStop: {httpGet: {path: "/echo?msg=bye", port: 8080}}}}]
  steps: [{until: ready}, {sleep: 3}, {delete: {}}, {until: gone}]
pre-stop-too-long:
  about: A preStop hook is given up when the grace period ends, and the container gets two more seconds.
  spec:
    terminationGracePeriodSeconds: 5
    containers: [{name: app, image: busybox, command: [sleep, "600"], lifecycle: {preStop: {exec: {command: [sleep, "60"]}}}}]
  steps: [{until: ready}, {sleep: 3}, {delete: {}}, {until: gone}]
deadline-during-init:
  about: activeDeadlineSeconds fails a pod whose init container still runs.
  spec:
    activeDeadlineSeconds: 6
    initContainers: [{name: init, image: pause}]
    containers: [{name: app, image: pause}]
  steps: [{until: phase=Failed}, {sleep: 6}]
deadline-ignores-term:
  about: After the deadline a container still has its grace period, and the phase waits for it.
  spec:
    activeDeadlineSeconds: 6
    terminationGracePeriodSeconds: 6
    containers: [{name: app, image: busybox, command: [sleep, "600"]}]
  steps: [{until: phase=Failed}, {sleep: 6}]
