apiVersion: kubeletsim.dev/v1
kind: ScaleTest
metadata:
  name: greetings
about: the number of Greetings
unit: Greetings
controller:
  # It is run in this file's folder.
  command: [../../../bin/greeter, "--listen=127.0.0.1:{port}"]
  metrics: 127.0.0.1:{port}
  pprof: 127.0.0.1:{port}
queues: [greetings]
size:
  pods: "0"
watch: [example.kubeletsim.dev/v1/greetings]
converged: greetings.all(g, g.status.message == 'Hello, ' + g.spec.who)
disturbances:
  - name: a new name
    requests:
      - patch: greetings[0]
        with: {spec: {who: "guest ${{ serial }}"}}
    reacted: greetings[0].status.message != target.status.message
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: greetings.example.kubeletsim.dev
spec:
  group: example.kubeletsim.dev
  names: {kind: Greeting, plural: greetings}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec: {type: object, properties: {who: {type: string}}}
            status: {type: object, properties: {message: {type: string}}}
---
apiVersion: example.kubeletsim.dev/v1
kind: Greeting
metadata:
  name: load
spec:
  who: world
