facts:
  1. a pod that names no system: Running
  1. a pod with the other system in its field: 'Failed PodOSNotSupported: Pod was
    rejected: Failed to admit pod as the OS field doesn''t match node OS'
  1. a pod with the other system in its label: 'Failed PodOSSelectorNodeLabelDoesNotMatch:
    Pod was rejected: Failed to admit pod as the `kubernetes.io/os` label doesn''t
    match node label'
  1. a pod with the other system in its selector: 'Failed NodeAffinity: Pod was rejected:
    Predicate NodeAffinity failed: node(s) didn''t match Pod''s node affinity/selector'
  1. a pod with the own system in its field: Running
  1. a pod with the own system in its label: Running
  1. a pod with the own system in its selector: Running
  1. the labels agree with nodeInfo: OS true, architecture true
  2. a pod with the other system in its field: 'Failed PodOSNotSupported: Pod was
    rejected: Failed to admit pod as the OS field doesn''t match node OS'
  2. a pod with the other system in its label: 'Failed PodOSSelectorNodeLabelDoesNotMatch:
    Pod was rejected: Failed to admit pod as the `kubernetes.io/os` label doesn''t
    match node label'
  2. a pod with the own system in its field: Running
  2. a pod with the own system in its label: Running
  2. a pod with the own system in its selector: Running
  3. the labels agree again: OS true, architecture true
runs: 3
version: 1
