facts:
  1. the plugin's devices: capacity 2, allocatable 2
  2. a pod that asks for both: 'Failed UnexpectedAdmissionError: Pod was rejected:
    Allocate failed due to requested number of devices unavailable for example.com/widget.
    Requested: 2, Available: 1, which is unexpected'
  2. a pod that asks for one: Running
  2. after one has failed: capacity 2, allocatable 1
  3. a counted resource: capacity 1, allocatable 1
  3. its first pod: Running
  3. its second pod: 'Failed OutOfexample.com/dongle: Pod was rejected: Node didn''t
    have enough resource: example.com/dongle, requested: 1, used: 1, capacity: 1'
  4. a pod that asks for it: Running
  4. after the device has recovered: capacity 2, allocatable 2
runs: 3
version: 1
