version: 1
runs: 12
outcomes:
  - Failed unready
writes: [2, 2]
states:
  - state: Pending
    after: [0.01, 0.09]
  - state: Failed:OutOfcpu
    after: [0.02, 0.18]
events:
  - Warning OutOfcpu
fields:
  status: message observedGeneration phase qosClass reason startTime
messages:
  - 'event OutOfcpu: Node didn''t have enough resource: cpu, requested: 4000000, used: <amount>, capacity: <amount>'
  - 'pod: Pod was rejected: Node didn''t have enough resource: cpu, requested: 4000000, used: <amount>, capacity: <amount>'
