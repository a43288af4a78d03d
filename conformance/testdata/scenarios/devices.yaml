device-plugin-job:
  about: A container takes over its init container's devices, and shows them to the end. A sidecar's are not shown.
  devices: true
  spec:
    restartPolicy: Never
    initContainers:
      - {name: init, image: busybox, command: [sleep, "2"], resources: {limits: {example.com/widget: 2}}}
      - {name: side, image: pause, restartPolicy: Always, resources: {limits: {example.com/widget: 1}}}
    containers: [{name: app, image: busybox, command: [sleep, "4"], resources: {limits: {example.com/widget: 1}}}]
  steps: [{until: phase=Succeeded}, {sleep: 3}]
device-plugin-overbooked:
  about: A pod that asks a device plugin for more than is free is refused with UnexpectedAdmissionError.
  devices: true
  objects:
    - {kind: Pod, metadata: {name: first}, spec: {containers: [{name: app, image: pause, resources: {limits: {example.com/widget: 1}}}]}}
  spec: {containers: [{name: app, image: pause, resources: {limits: {example.com/widget: 2}}}]}
  steps: [{until: phase=Failed}, {sleep: 2}]
device-plugin-failure:
  about: A plugin's device fails and recovers. The status shows it, and the container goes on, also through a restart of the kubelet.
  devices: true
  spec: {containers: [{name: app, image: pause, resources: {limits: {example.com/widget: 2}}}]}
  steps: [{until: ready}, {sleep: 3}, {node: device-failure}, {sleep: 3}, {node: heal}, {sleep: 3}, {node: stop}, {sleep: 1}, {node: start}, {sleep: 9}]
device-plugin-reboot:
  about: After a reboot the kubelet admits its pods before the plugin is back, so a pod with a device fails.
  devices: true
  spec: {containers: [{name: app, image: pause, resources: {limits: {example.com/widget: 1}}}]}
  steps: [{until: ready}, {sleep: 3}, {node: reboot}, {until: phase=Failed}, {sleep: 5}]
claim-device-failure:
  about: A claim's device fails and recovers. Each container shows the devices of its request, until the pod has stopped.
  devices: true
  objects:
    - kind: ResourceClaim
      metadata: {name: two}
      spec:
        devices:
          requests:
            - {name: a, exactly: {deviceClassName: gadget.example.com}}
            - {name: b, exactly: {deviceClassName: gadget.example.com}}
      status:
        allocation:
          devices:
            results:
              - {request: a, driver: gadget.example.com, device: gadget-0}
              - {request: b, driver: gadget.example.com, device: gadget-1}
  metadata: {finalizers: [example.com/hold]}
  spec:
    resourceClaims: [{name: gadgets, resourceClaimName: two}]
    containers:
      - {name: all, image: pause, resources: {claims: [{name: gadgets}]}}
      - {name: second, image: pause, resources: {claims: [{name: gadgets, request: b}]}}
  steps: [{until: ready}, {sleep: 3}, {node: device-failure}, {sleep: 3}, {node: heal}, {sleep: 3}, {delete: {}}, {until: phase=Succeeded}, {sleep: 3}]
claim-job:
  about: A container shows its claim's device from when it runs, and no longer once the pod has ended.
  devices: true
  objects:
    - kind: ResourceClaim
      metadata: {name: one}
      spec: {devices: {requests: [{name: a, exactly: {deviceClassName: gadget.example.com}}]}}
      status: {allocation: {devices: {results: [{request: a, driver: gadget.example.com, device: gadget-0}]}}}
  spec:
    restartPolicy: Never
    resourceClaims: [{name: gadget, resourceClaimName: one}]
    containers: [{name: app, image: busybox, command: [sleep, "4"], resources: {claims: [{name: gadget}]}}]
  steps: [{until: phase=Succeeded}, {sleep: 3}]
claim-not-reserved:
  about: A pod whose claim is not reserved for it gets no sandbox.
  objects:
    - kind: ResourceClaim
      metadata: {name: one}
      spec: {devices: {requests: [{name: a, exactly: {deviceClassName: gadget.example.com}}]}}
  spec:
    resourceClaims: [{name: gadget, resourceClaimName: one}]
    containers: [{name: app, image: pause, resources: {claims: [{name: gadget}]}}]
  steps: [{sleep: 20}]
