run-as-non-root:
  about: runAsNonRoot refuses an image that runs as root.
  spec: {containers: [{name: app, image: busybox, command: [sleep, "600"], securityContext: {runAsNonRoot: true}}]}
  steps: [{until: waiting=CreateContainerConfigError}, {sleep: 4}]
user-and-groups:
  about: The status and the command see the user and groups of the security contexts.
  spec:
    restartPolicy: Never
    securityContext: {runAsUser: 1000, runAsGroup: 3000, fsGroup: 2000, supplementalGroups: [4000]}
    containers:
    - name: app
      image: busybox
      command: [sh, -c, "sleep 3; echo -n `id -u`:`id -g` > /dev/termination-log"]
      securityContext: {runAsUser: 1001}
  steps: [{until: phase=Succeeded}, {sleep: 5}]
env-key-missing:
  about: A ConfigMap that lacks the key holds the container.
  objects: [{kind: ConfigMap, metadata: {name: settings}, data: {a: "1"}}]
  spec: {containers: [{name: app, image: pause, env: [{name: B, valueFrom: {configMapKeyRef: {name: settings, key: b}}}]}]}
  steps: [{until: waiting=CreateContainerConfigError}, {sleep: 4}]
secret-key-missing:
  about: A Secret that lacks the key holds the container.
  objects: [{kind: Secret, metadata: {name: login}, stringData: {a: "1"}}]
  spec: {containers: [{name: app, image: pause, env: [{name: B, valueFrom: {secretKeyRef: {name: login, key: b}}}]}]}
  steps: [{until: waiting=CreateContainerConfigError}, {sleep: 4}]
volume-key-missing:
  about: A volume item whose key the ConfigMap lacks gives FailedMount.
  objects: [{kind: ConfigMap, metadata: {name: settings}, data: {a: "1"}}]
  spec:
    volumes: [{name: settings, configMap: {name: settings, items: [{key: b, path: b}]}}]
    containers: [{name: app, image: pause, volumeMounts: [{name: settings, mountPath: /settings}]}]
  steps: [{sleep: 6}]
optional-references:
  about: Optional references to what does not exist hold nothing up, and leave nothing behind.
  spec:
    restartPolicy: Never
    volumes: [{name: absent, secret: {secretName: absent, optional: true}}]
    containers:
    - name: app
      image: busybox
      command: [sh, -c, 'sleep 3; [ -z "$A" ] && [ -d /absent ] && [ ! -e /absent/a ]']
      env: [{name: A, valueFrom: {configMapKeyRef: {name: absent, key: a, optional: true}}}]
      envFrom: [{secretRef: {name: absent, optional: true}}]
      volumeMounts: [{name: absent, mountPath: /absent}]
  steps: [{until: phase=Succeeded}, {sleep: 5}]
no-token:
  about: A pod without a service account token has no volumes to wait for.
  spec: {automountServiceAccountToken: false, containers: [{name: app, image: pause}]}
  steps: [{until: ready}, {sleep: 3}, {delete: {}}, {until: gone}]
label-changed:
  about: A new label reaches the downward API volume of a running container.
  metadata: {labels: {stage: one}}
  spec:
    restartPolicy: Never
    volumes: [{name: info, downwardAPI: {items: [{path: labels, fieldRef: {fieldPath: metadata.labels}}]}}]
    containers:
    - name: app
      image: busybox
      command: [sh, -c, "until grep -q two /info/labels; do sleep 1; done; sleep 2"]
      volumeMounts: [{name: info, mountPath: /info}]
  steps: [{until: ready}, {sleep: 3}, {patch: {metadata: {labels: {stage: two}}}}, {until: phase=Succeeded, within: 100}, {sleep: 5}]
generation-bump:
  about: A change to the spec that means nothing to the containers still gives a write, for observedGeneration.
  spec: {containers: [{name: app, image: pause}]}
  steps: [{until: ready}, {sleep: 3}, {patch: {spec: {activeDeadlineSeconds: 3600}}}, {sleep: 4}]
init-pull-fails:
  about: An init container whose image cannot be pulled holds the app.
  spec:
    initContainers: [{name: init, image: "registry.invalid/missing:2"}]
    containers: [{name: app, image: pause}]
  steps: [{until: waiting=ImagePullBackOff}, {sleep: 3}]
image-fixed:
  about: A patch that corrects the image starts the container without waiting for the pull back-off.
  spec: {containers: [{name: app, image: "registry.invalid/missing:3"}]}
  steps: [{until: waiting=ErrImagePull}, {sleep: 3}, {patch: {spec: {containers: [{name: app, image: pause}]}}}, {until: ready}, {sleep: 4}]
reject-os:
  about: Admission rejects a pod for another operating system.
  spec: {os: {name: windows}, containers: [{name: app, image: pause}]}
  steps: [{until: phase=Failed}, {sleep: 4}]
reject-os-label:
  about: Admission rejects a pod whose own label names another operating system.
  metadata: {labels: {kubernetes.io/os: windows}}
  spec: {containers: [{name: app, image: pause}]}
  steps: [{until: phase=Failed}, {sleep: 4}]
reject-sysctl:
  about: Admission rejects a sysctl that is not on the allowlist.
  spec: {securityContext: {sysctls: [{name: kernel.msgmax, value: "65536"}]}, containers: [{name: app, image: pause}]}
  steps: [{until: phase=Failed}, {sleep: 4}]
