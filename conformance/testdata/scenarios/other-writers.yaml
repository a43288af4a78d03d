phase-failed-by-other:
  about: Another controller writes phase Failed to a pod that runs.
  spec:
    containers:
    - {name: app, image: pause}
  steps:
  - {until: ready}
  - {sleep: 3}
  - patch:
      status: {phase: Failed}
    to: status
  - {sleep: 25}
phase-written-with-update:
  about: A terminal phase from another client ends the pod if it comes with a change that causes a sync.
  spec: {containers: [{name: app, image: pause}]}
  steps: [{until: ready}, {sleep: 3}, {patch: {metadata: {labels: {given: up}}, status: {phase: Failed, reason: GivenUp}}, to: status}, {sleep: 13}]
phase-pending-by-other:
  about: Another client's phase Pending and its reason are taken back.
  spec: {containers: [{name: app, image: pause}]}
  steps: [{until: ready}, {sleep: 3}, {patch: {status: {phase: Pending, reason: Stale}}, to: status}, {sleep: 13}]
reason-by-other:
  about: A reason and a message from another client are kept if a sync sees them first.
  spec: {containers: [{name: app, image: pause}]}
  steps:
  - {until: ready}
  - {sleep: 3}
  - {patch: {metadata: {labels: {seen: "yes"}}, status: {reason: Noted, message: By another client}}, to: status}
  - {sleep: 13}
condition-by-other:
  about: Another client's condition outlasts the kubelet's writes.
  spec: {restartPolicy: Never, containers: [{name: app, image: busybox, command: [sleep, "6"]}]}
  steps:
  - {until: ready}
  - {sleep: 2}
  - {patch: {status: {conditions: [{type: example.com/Checked, status: "True"}]}}, to: status}
  - {until: phase=Succeeded}
  - {sleep: 4}
