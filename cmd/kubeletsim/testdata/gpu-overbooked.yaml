# Two pods that name a node with one GPU. The second is refused, as by a device plugin.
apiVersion: v1
kind: Pod
metadata: {name: first}
spec: {nodeName: gpu-0, containers: [{name: c, image: example.com/app, resources: {limits: {nvidia.com/gpu: 1}}}]}
---
apiVersion: v1
kind: Pod
metadata: {name: second}
spec: {nodeName: gpu-0, containers: [{name: c, image: example.com/app, resources: {limits: {nvidia.com/gpu: 1}}}]}
