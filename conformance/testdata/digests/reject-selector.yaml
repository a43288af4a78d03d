version: 1
runs: 12
outcomes:
  - Failed unready
writes: [2, 2]
states:
  - state: Pending
    after: [0.01, 0.07]
  - state: Failed:NodeAffinity
    after: [0.02, 0.15]
events:
  - Warning NodeAffinity
fields:
  status: message observedGeneration phase qosClass reason startTime
messages:
  - 'event NodeAffinity: Predicate NodeAffinity failed: node(s) didn''t match Pod''s node affinity/selector'
  - 'pod: Pod was rejected: Predicate NodeAffinity failed: node(s) didn''t match Pod''s node affinity/selector'
