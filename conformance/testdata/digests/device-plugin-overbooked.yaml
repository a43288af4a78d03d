version: 1
runs: 10
outcomes:
  - Failed unready
writes: [2, 2]
states:
  - state: Pending
    after: [0, 0.01]
  - state: Failed:UnexpectedAdmissionError
    after: [0.01, 0.04]
events:
  - Warning UnexpectedAdmissionError
fields:
  status: message observedGeneration phase qosClass reason startTime
messages:
  - 'event UnexpectedAdmissionError: Allocate failed due to requested number of devices unavailable for example.com/widget. Requested: 2, Available: 1, which is unexpected'
  - 'pod: Pod was rejected: Allocate failed due to requested number of devices unavailable for example.com/widget. Requested: 2, Available: 1, which is unexpected'
