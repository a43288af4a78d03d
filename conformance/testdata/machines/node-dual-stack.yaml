facts:
  host-network hostIP: the node's InternalIP4
  host-network hostIPs[0]: the node's InternalIP4
  host-network hostIPs[1]: the node's InternalIP6
  host-network podIP: the node's InternalIP4
  host-network podIPs[0]: the node's InternalIP4
  host-network podIPs[1]: the node's InternalIP6
  plain hostIP: the node's InternalIP4
  plain hostIPs[0]: the node's InternalIP4
  plain hostIPs[1]: the node's InternalIP6
  plain podIP: its own IPv4
  plain podIPs[0]: its own IPv4
  plain podIPs[1]: its own IPv6
  the Node's addresses: the node's InternalIP4, the node's InternalIP6, the node's
    Hostname
runs: 3
version: 1
