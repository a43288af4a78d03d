host-path-of-another-type:
  about: A hostPath that is not of its type holds the pod up.
  spec:
    volumes: [{name: h, hostPath: {path: /etc, type: Socket}}]
    containers: [{name: app, image: pause, volumeMounts: [{name: h, mountPath: /h, readOnly: true}]}]
  steps: [{sleep: 6}]
host-path-without-parent:
  about: FileOrCreate does not make the directory of its file.
  spec:
    volumes: [{name: h, hostPath: {path: /tmp/kubeletsim-no-such-directory/file, type: FileOrCreate}}]
    containers: [{name: app, image: pause, volumeMounts: [{name: h, mountPath: /h, readOnly: true}]}]
  steps: [{sleep: 6}]
volume-git-repo:
  about: The plugin of gitRepo volumes is turned off.
  spec:
    volumes: [{name: v, gitRepo: {repository: /nowhere}}]
    containers: [{name: app, image: pause, volumeMounts: [{name: v, mountPath: /v}]}]
  steps: [{sleep: 6}]
volume-without-plugin:
  about: A kind of volume whose plugin is gone cannot be processed.
  spec:
    volumes: [{name: v, glusterfs: {endpoints: none, path: none}}]
    containers: [{name: app, image: pause, volumeMounts: [{name: v, mountPath: /v}]}]
  steps: [{sleep: 6}]
empty-dir-unknown-medium:
  about: An emptyDir with a misspelt medium holds the pod up.
  spec:
    volumes: [{name: v, emptyDir: {medium: memory}}]
    containers: [{name: app, image: pause, volumeMounts: [{name: v, mountPath: /v}]}]
  steps: [{sleep: 6}]
empty-dir-huge-pages-unrequested:
  about: An emptyDir of huge pages needs a request for them.
  spec:
    volumes: [{name: v, emptyDir: {medium: HugePages}}]
    containers: [{name: app, image: pause, volumeMounts: [{name: v, mountPath: /v}]}]
  steps: [{sleep: 6}]
empty-dir-in-memory-full:
  about: A write beyond the sizeLimit of an emptyDir in memory fails, and nothing is evicted.
  spec:
    restartPolicy: Never
    volumes: [{name: v, emptyDir: {medium: Memory, sizeLimit: 1Mi}}]
    containers:
    - name: app
      image: busybox
      command: [sh, -c, "sleep 3; dd if=/dev/zero of=/v/large bs=1M count=2"]
      volumeMounts: [{name: v, mountPath: /v}]
  steps: [{until: phase=Failed}, {sleep: 3}]
