resize-pod-restart:
  about: A container inherits the pod's memory limit, and its resize policy asks for a restart when that changes.
  spec:
    resources:
      requests: {memory: 32Mi}
      limits: {memory: 64Mi}
    containers:
    - name: app
      image: pause
      resizePolicy:
      - {resourceName: memory, restartPolicy: RestartContainer}
  steps:
  - {until: ready}
  - {sleep: 3}
  - patch:
      spec:
        resources:
          requests: {memory: 48Mi}
          limits: {memory: 96Mi}
    to: resize
  - {sleep: 8}
resize-during-init:
  about: A running init container and the waiting app are resized.
  spec:
    initContainers:
    - name: init
      image: busybox
      command: [sleep, '10']
      resources:
        requests: {cpu: 10m, memory: 16Mi}
        limits: {memory: 64Mi}
    containers:
    - name: app
      image: pause
      resources:
        requests: {cpu: 10m, memory: 16Mi}
        limits: {memory: 64Mi}
  steps:
  - {until: running=init}
  - {sleep: 3}
  - patch:
      spec:
        initContainers:
        - name: init
          resources:
            requests: {cpu: 20m, memory: 24Mi}
            limits: {memory: 96Mi}
        containers:
        - name: app
          resources:
            requests: {cpu: 20m, memory: 24Mi}
            limits: {memory: 96Mi}
    to: resize
  - {until: ready}
  - {sleep: 4}
resize-pod-level:
  about: A pod's own resources are resized in place, and a container that has limits shows the one that it inherits.
  spec:
    resources: {requests: {cpu: 20m, memory: 32Mi}, limits: {cpu: 500m, memory: 64Mi}}
    containers: [{name: app, image: pause, resources: {requests: {cpu: 10m}, limits: {cpu: 200m}}}]
  steps:
  - {until: ready}
  - {sleep: 3}
  - {patch: {spec: {resources: {requests: {memory: 48Mi}, limits: {memory: 96Mi}}}}, to: resize}
  - {sleep: 6}
resize-sidecar:
  about: A sidecar whose policy asks for it is restarted for a resize, and the app runs on.
  spec:
    initContainers:
    - name: side
      image: pause
      restartPolicy: Always
      resources: {requests: {cpu: 10m}}
      resizePolicy: [{resourceName: cpu, restartPolicy: RestartContainer}]
    containers: [{name: app, image: pause}]
  steps:
  - {until: ready}
  - {sleep: 3}
  - {patch: {spec: {initContainers: [{name: side, resources: {requests: {cpu: 20m}}}]}}, to: resize}
  - {until: restarts=1}
  - {sleep: 4}
resize-before-start:
  about: A resize of a container that has not started is complete at once.
  spec: {containers: [{name: app, image: "example.com/never-pulled:2", imagePullPolicy: Never, resources: {requests: {cpu: 10m}}}]}
  steps:
  - {until: waiting=ErrImageNeverPull}
  - {sleep: 2}
  - {patch: {spec: {containers: [{name: app, resources: {requests: {cpu: 20m}}}]}}, to: resize}
  - {sleep: 4}
resize-ended-init:
  about: A resize of an init container that has ended changes only the sums.
  spec:
    initContainers: [{name: init, image: busybox, command: [sleep, "2"], resources: {requests: {cpu: 20m}}}]
    containers: [{name: app, image: pause, resources: {requests: {cpu: 10m}}}]
  steps:
  - {until: ready}
  - {sleep: 3}
  - {patch: {spec: {initContainers: [{name: init, resources: {requests: {cpu: 30m}}}]}}, to: resize}
  - {sleep: 5}
