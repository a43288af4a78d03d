version: 1
runs: 15
outcomes:
  - Failed unready
writes: [2, 2]
states:
  - state: Pending
    after: [0.01, 0.07]
  - state: Failed:NodePorts
    after: [0.02, 0.17]
events:
  - Warning NodePorts
fields:
  status: message observedGeneration phase qosClass reason startTime
messages:
  - 'event NodePorts: Predicate NodePorts failed: node(s) didn''t have free ports for the requested pod ports'
  - 'pod: Pod was rejected: Predicate NodePorts failed: node(s) didn''t have free ports for the requested pod ports'
