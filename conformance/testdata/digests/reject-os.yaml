version: 1
runs: 13
outcomes:
  - Failed unready
writes: [2, 2]
states:
  - state: Pending
    after: [0.01, 0.09]
  - state: Failed:PodOSNotSupported
    after: [0.02, 0.12]
events:
  - Warning PodOSNotSupported
fields:
  status: message observedGeneration phase qosClass reason startTime
messages:
  - 'event PodOSNotSupported: Failed to admit pod as the OS field doesn''t match node OS'
  - 'pod: Pod was rejected: Failed to admit pod as the OS field doesn''t match node OS'
