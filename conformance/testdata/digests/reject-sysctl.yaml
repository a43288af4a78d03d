version: 1
runs: 15
outcomes:
  - Failed unready
writes: [2, 2]
states:
  - state: Pending
    after: [0.02, 0.05]
  - state: Failed:SysctlForbidden
    after: [0.02, 0.12]
events:
  - Warning SysctlForbidden
fields:
  status: message observedGeneration phase qosClass reason startTime
messages:
  - 'event SysctlForbidden: forbidden sysctl: "kernel.msgmax" not allowlisted'
  - 'pod: Pod was rejected: forbidden sysctl: "kernel.msgmax" not allowlisted'
