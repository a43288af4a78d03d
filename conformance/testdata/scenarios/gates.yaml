env-file:
  about: A variable comes from a file that an init container wrote.
  spec:
    restartPolicy: Never
    volumes: [{name: d, emptyDir: {}}]
    initContainers: [{name: init, image: busybox, command: [sh, -c, "sleep 2; echo \"CODE='9'\" > /d/env"], volumeMounts: [{name: d, mountPath: /d}]}]
    containers:
    - name: app
      image: busybox
      command: [sh, -c, "sleep 3; exit $CODE"]
      env: [{name: CODE, valueFrom: {fileKeyRef: {volumeName: d, path: env, key: CODE}}}]
  steps: [{until: phase=Failed}, {sleep: 4}]
image-volume:
  about: The image of a volume is ensured before the container's own.
  spec:
    volumes: [{name: tools, image: {reference: "busybox:1.36"}}]
    containers: [{name: app, image: pause, volumeMounts: [{name: tools, mountPath: /tools}]}]
  steps: [{sleep: 6}]
mount-modes:
  about: The status shows which mounts are read-only all the way down, and Strict leaves out the image's groups.
  spec:
    securityContext: {runAsUser: 1000, runAsGroup: 1000, supplementalGroups: [5, 7], supplementalGroupsPolicy: Strict}
    volumes: [{name: d, emptyDir: {}}]
    containers: [{name: app, image: pause, volumeMounts: [{name: d, mountPath: /d, readOnly: true, recursiveReadOnly: IfPossible}]}]
  steps: [{until: ready}, {sleep: 3}]
hostname-override:
  about: hostnameOverride outranks the host name and the subdomain.
  spec:
    restartPolicy: Never
    hostname: plain
    subdomain: service
    hostnameOverride: other.example.com
    containers: [{name: app, image: busybox, command: [sh, -c, "sleep 3; hostname > /tmp/last-words"], terminationMessagePath: /tmp/last-words}]
  steps: [{until: phase=Succeeded}, {sleep: 4}]
restart-rule-init:
  about: A NotIn rule restarts an init container in a pod that never restarts.
  spec:
    restartPolicy: Never
    volumes: [{name: d, emptyDir: {}}]
    initContainers:
    - name: init
      image: busybox
      command: [sh, -c, "sleep 3; [ -e /d/tried ] && exit 5; touch /d/tried; exit 4"]
      volumeMounts: [{name: d, mountPath: /d}]
      restartPolicy: Never
      restartPolicyRules: [{action: Restart, exitCodes: {operator: NotIn, values: [0, 5]}}]
    containers: [{name: app, image: pause}]
  steps: [{until: phase=Failed}, {sleep: 4}]
