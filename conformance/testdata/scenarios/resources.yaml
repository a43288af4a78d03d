resize-memory:
  about: Memory is resized in place.
  spec: {containers: [{name: app, image: pause, resources: {requests: {memory: 32Mi}, limits: {memory: 64Mi}}}]}
  steps:
  - {until: ready}
  - {sleep: 3}
  - {patch: {spec: {containers: [{name: app, resources: {requests: {memory: 48Mi}, limits: {memory: 96Mi}}}]}}, to: resize}
  - {sleep: 8}
resize-restart:
  about: A resize policy of RestartContainer restarts the container.
  spec:
    containers:
    - name: app
      image: pause
      resources: {requests: {memory: 32Mi}, limits: {memory: 64Mi}}
      resizePolicy: [{resourceName: memory, restartPolicy: RestartContainer}]
  steps:
  - {until: ready}
  - {sleep: 3}
  - {patch: {spec: {containers: [{name: app, resources: {requests: {memory: 48Mi}, limits: {memory: 96Mi}}}]}}, to: resize}
  - {until: restarts=1}
  - {sleep: 6}
pod-level-resources:
  about: Resources that are set for the whole pod show in its status.
  spec:
    resources: {requests: {cpu: 20m, memory: 32Mi}, limits: {cpu: 500m, memory: 64Mi}}
    containers: [{name: a, image: pause}, {name: b, image: pause, resources: {requests: {cpu: 10m}}}]
  steps: [{until: ready}, {sleep: 4}]
