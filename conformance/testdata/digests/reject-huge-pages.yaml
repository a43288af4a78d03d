version: 1
runs: 10
outcomes:
  - Failed unready
writes: [2, 2]
states:
  - state: Pending
    after: [0.01, 0.07]
  - state: Failed:OutOfhugepages-2Mi
    after: [0.03, 0.1]
events:
  - Warning OutOfhugepages-2Mi
fields:
  status: message observedGeneration phase qosClass reason startTime
messages:
  - 'event OutOfhugepages-2Mi: Node didn''t have enough resource: hugepages-2Mi, requested: 4398046511104, used: <amount>, capacity: <amount>'
  - 'pod: Pod was rejected: Node didn''t have enough resource: hugepages-2Mi, requested: 4398046511104, used: <amount>, capacity: <amount>'
