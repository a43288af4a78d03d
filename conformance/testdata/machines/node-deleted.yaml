facts:
  a cycle later the Node is gone: "true"
  the pod: Succeeded, container terminated true
runs: 3
version: 1
