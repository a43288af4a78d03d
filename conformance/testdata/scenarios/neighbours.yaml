reject-host-port:
  about: Admission rejects a pod whose host port another pod holds.
  objects:
  - kind: Pod
    metadata: {name: holder}
    spec: {containers: [{name: app, image: pause, ports: [{containerPort: 80, hostPort: 28471}]}]}
  spec: {containers: [{name: app, image: pause, ports: [{containerPort: 80, hostPort: 28471}]}]}
  steps: [{until: phase=Failed}, {sleep: 4}]
