facts:
  '1. after a patch of [{"type": "ExternalIP", "address": "192.0.2.8"}, {"type": "InternalIP", "address": "192.0.2.9"}]': ExternalIP
    192.0.2.8, InternalIP 192.0.2.9
  1. new pod: hostIP 192.0.2.9, podIP its own
  1. new pod on the host's network: hostIP 192.0.2.9, podIP 192.0.2.9
  1. old pod: hostIP 192.0.2.9, podIP its own
  1. old pod on the host's network: hostIP 192.0.2.9, podIP the machine's
  '2. after a patch of [{"type": "ExternalIP", "address": "192.0.2.8"}]': ExternalIP
    192.0.2.8
  2. new pod: hostIP 192.0.2.8, podIP its own
  2. new pod on the host's network: hostIP 192.0.2.8, podIP 192.0.2.8
  2. old pod: hostIP 192.0.2.8, podIP its own
  2. old pod on the host's network: hostIP 192.0.2.8, podIP the machine's
  3. after a patch of null: InternalIP the machine's, Hostname its own
  3. new pod: hostIP the machine's, podIP its own
  3. new pod on the host's network: hostIP the machine's, podIP the machine's
  3. old pod: hostIP the machine's, podIP its own
  3. old pod on the host's network: hostIP the machine's, podIP the machine's
runs: 3
version: 1
