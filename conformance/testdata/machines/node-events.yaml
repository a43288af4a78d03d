facts:
  NodeAllocatableEnforced: UID ""
  NodeNotSchedulable: UID "the Node's"
  NodeSchedulable: UID "the Node's"
  Starting: UID ""
runs: 3
version: 1
