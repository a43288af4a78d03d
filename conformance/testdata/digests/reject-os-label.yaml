version: 1
runs: 14
outcomes:
  - Failed unready
writes: [2, 2]
states:
  - state: Pending
    after: [0.02, 0.06]
  - state: Failed:PodOSSelectorNodeLabelDoesNotMatch
    after: [0.02, 0.16]
events:
  - Warning PodOSSelectorNodeLabelDoesNotMatch
fields:
  status: message observedGeneration phase qosClass reason startTime
messages:
  - 'event PodOSSelectorNodeLabelDoesNotMatch: Failed to admit pod as the `kubernetes.io/os` label doesn''t match node label'
  - 'pod: Pod was rejected: Failed to admit pod as the `kubernetes.io/os` label doesn''t match node label'
