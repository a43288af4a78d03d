restart-all:
  about: A RestartAllContainers rule kills every container and runs init again in the same sandbox.
  spec:
    restartPolicy: Never
    volumes: [{name: data, emptyDir: {}}]
    initContainers: [{name: init, image: busybox, command: [sleep, "3"]}]
    containers:
    - name: app
      image: busybox
      command: [sh, -c, "[ -f /data/seen ] && sleep 600; sleep 4; touch /data/seen; exit 42"]
      volumeMounts: [{name: data, mountPath: /data}]
      restartPolicy: Never
      restartPolicyRules: [{action: RestartAllContainers, exitCodes: {operator: In, values: [42]}}]
    - {name: other, image: pause}
  steps: [{until: ready}, {until: unready}, {until: ready}, {sleep: 4}]
container-policy-never:
  about: A container's own Never overrides the pod's Always, and the other container runs on.
  spec:
    containers:
    - {name: app, image: pause}
    - {name: once, image: busybox, command: [sh, -c, "sleep 3; exit 1"], restartPolicy: Never}
  steps: [{until: ready}, {until: unready}, {sleep: 6}]
container-policy-on-failure:
  about: A container's own OnFailure overrides the pod's Never.
  spec:
    restartPolicy: Never
    volumes: [{name: data, emptyDir: {}}]
    containers:
    - name: app
      image: busybox
      command: [sh, -c, "sleep 3; [ -f /data/seen ] && exit 0; touch /data/seen; exit 1"]
      volumeMounts: [{name: data, mountPath: /data}]
      restartPolicy: OnFailure
  steps: [{until: phase=Succeeded}, {sleep: 5}]
init-policy-never:
  about: An init container with its own Never fails an Always pod.
  spec:
    initContainers: [{name: init, image: busybox, command: [sh, -c, "sleep 3; exit 7"], restartPolicy: Never}]
    containers: [{name: app, image: pause}]
  steps: [{until: phase=Failed}, {sleep: 5}]
exit-zero-always:
  about: With restartPolicy Always, exit 0 is restarted and backed off like a crash.
  spec: {containers: [{name: app, image: busybox, command: [sleep, "4"]}]}
  steps: [{until: restarts=2}, {until: unready}, {sleep: 4}]
exits-at-once:
  about: A Never container that exits at once may never be seen running.
  spec: {restartPolicy: Never, containers: [{name: app, image: busybox, command: ["true"]}]}
  steps: [{until: phase=Succeeded}, {sleep: 5}]
crashes-at-once:
  about: An Always container that fails at once goes into back-off.
  spec: {containers: [{name: app, image: busybox, command: ["false"]}]}
  steps: [{until: restarts=2}, {sleep: 6}]
one-of-two-fails:
  about: A Never pod runs on, unready, after one container fails, and fails when the other ends well.
  spec:
    restartPolicy: Never
    containers:
    - {name: bad, image: busybox, command: [sh, -c, "sleep 3; exit 2"]}
    - {name: good, image: busybox, command: [sleep, "8"]}
  steps: [{until: phase=Failed}, {sleep: 5}]
fallback-to-logs:
  about: FallbackToLogsOnError makes the end of the log the termination message.
  spec:
    restartPolicy: Never
    containers:
    - name: app
      image: busybox
      command: [sh, -c, "echo starting; sleep 3; echo no database; exit 1"]
      terminationMessagePolicy: FallbackToLogsOnError
  steps: [{until: phase=Failed}, {sleep: 5}]
start-error:
  about: A program that is not in the image gives StartError and exit code 128.
  spec: {restartPolicy: Never, containers: [{name: app, image: busybox, command: [/no/such/program]}]}
  steps: [{until: phase=Failed}, {sleep: 5}]
oom-killed:
  about: A container that outgrows its memory limit ends OOMKilled.
  spec:
    restartPolicy: Never
    containers:
    - name: app
      image: busybox
      command: [sh, -c, "sleep 3; exec dd if=/dev/zero of=/dev/null bs=64M"]
      resources: {limits: {memory: 32Mi}}
  steps: [{until: phase=Failed}, {sleep: 5}]
post-start-http:
  about: An HTTP postStart hook reaches a server in the same pod.
  spec:
    initContainers:
    - name: server
      image: agnhost
      args: [netexec]
      restartPolicy: Always
      startupProbe: {httpGet: {path: /healthz, port: 8080}, initialDelaySeconds: 3, periodSeconds: 1}
    containers: [{name: app, image: pause, lifecycle: {postStart: {httpGet: {path: "/echo?msg=hello", port: 8080}}}}]
  steps: [{until: ready}, {sleep: 4}]
post-start-http-refused:
  about: An HTTP postStart hook that finds no server kills the container.
  spec:
    restartPolicy: Never
    terminationGracePeriodSeconds: 3
    containers: [{name: app, image: busybox, command: [sleep, "600"], lifecycle: {postStart: {httpGet: {path: /, port: 9999}}}}]
  steps: [{until: phase=Failed}, {sleep: 5}]
