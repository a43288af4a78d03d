fqdn-too-long:
  about: With setHostnameAsFQDN, a name of more than 64 characters gives no sandbox.
  spec:
    setHostnameAsFQDN: true
    hostname: worker-of-a-stateful-set-0
    subdomain: its-headless-service
    containers:
    - {name: app, image: pause}
  steps:
  - {sleep: 6}
user-namespace:
  about: A node whose runtime has no user namespaces makes no sandbox for a pod that asks for one.
  spec: {hostUsers: false, containers: [{name: app, image: pause}]}
  steps: [{sleep: 6}]
group-without-user:
  about: The runtime makes no sandbox for a pod that names a group and no user.
  spec: {securityContext: {runAsGroup: 3000}, containers: [{name: app, image: busybox, command: [sleep, "600"]}]}
  steps: [{sleep: 6}]
memory-limit-tiny:
  about: A memory limit in which the runtime cannot start a process gives no sandbox.
  spec: {automountServiceAccountToken: false, containers: [{name: app, image: pause, resources: {limits: {memory: 128m}}}]}
  steps: [{sleep: 6}]
dns-limits:
  about: Name servers beyond the third are left out, with a warning.
  spec:
    dnsConfig: {nameservers: [192.0.2.1, 192.0.2.2, 192.0.2.3]}
    containers: [{name: app, image: pause}]
  steps: [{until: ready}, {sleep: 3}]
working-dir-relative:
  about: The runtime cannot start a container whose working directory is not absolute.
  spec: {restartPolicy: Never, containers: [{name: app, image: busybox, command: [sleep, "3"], workingDir: app}]}
  steps: [{sleep: 9}]
env-nul-byte:
  about: The runtime cannot start a container with a zero byte in a variable.
  objects: [{kind: ConfigMap, metadata: {name: binary}, data: {key: "a\0b"}}]
  spec:
    restartPolicy: Never
    containers: [{name: app, image: busybox, command: [sleep, "3"], env: [{name: KEY, valueFrom: {configMapKeyRef: {name: binary, key: key}}}]}]
  steps: [{sleep: 9}]
mount-in-proc:
  about: The runtime mounts no volume inside /proc.
  spec:
    restartPolicy: Never
    volumes: [{name: d, emptyDir: {}}]
    containers: [{name: app, image: busybox, command: [sleep, "3"], volumeMounts: [{name: d, mountPath: /proc/sys}]}]
  steps: [{sleep: 9}]
mount-below-read-only:
  about: The runtime cannot make a mount point in a volume that is mounted read-only.
  spec:
    restartPolicy: Never
    volumes: [{name: outer, emptyDir: {}}, {name: inner, emptyDir: {}}]
    containers:
    - name: app
      image: busybox
      command: [sleep, "3"]
      volumeMounts: [{name: outer, mountPath: /data, readOnly: true}, {name: inner, mountPath: /data/cache}]
  steps: [{sleep: 9}]
env-resource-of-nobody:
  about: A variable for the resources of a container that the pod lacks holds the container.
  spec: {containers: [{name: app, image: pause, env: [{name: CPU, valueFrom: {resourceFieldRef: {containerName: other, resource: limits.cpu}}}]}]}
  steps: [{until: waiting=CreateContainerConfigError}, {sleep: 3}]
sub-path-variable-missing:
  about: A subPathExpr with a variable that is not set holds the container.
  spec:
    volumes: [{name: d, emptyDir: {}}]
    containers: [{name: app, image: pause, volumeMounts: [{name: d, mountPath: /d, subPathExpr: $(SHARD)}]}]
  steps: [{until: waiting=CreateContainerConfigError}, {sleep: 3}]
pull-secret-missing:
  about: A missing pull secret is named once a pull has failed.
  spec: {imagePullSecrets: [{name: absent}], containers: [{name: app, image: "registry.invalid/missing:4"}]}
  steps: [{until: waiting=ErrImagePull}, {sleep: 3}]
reject-huge-pages:
  about: Admission rejects a pod that asks for more huge pages than there are.
  spec: {containers: [{name: app, image: pause, resources: {limits: {memory: 64Mi, hugepages-2Mi: 4Ti}}}]}
  steps: [{until: phase=Failed}, {sleep: 3}]
host-path-missing:
  about: A hostPath of type Directory that does not exist holds the pod up.
  spec:
    volumes:
    - name: h
      hostPath: {path: /tmp/fidelity-no-such-directory, type: Directory}
    containers:
    - name: app
      image: pause
      volumeMounts:
      - {name: h, mountPath: /h, readOnly: true}
  steps:
  - {sleep: 6}
