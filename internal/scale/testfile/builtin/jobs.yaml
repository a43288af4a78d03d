apiVersion: kubeletsim.dev/v1
kind: ScaleTest
name: jobs
about: the number of running Jobs
unit: Jobs
queues: [job, job_orphan_pod]
disturbances:
- name: grow
  patch:
    spec:
      parallelism: ${replicas + 1}
  reacted: size(made) > 0
- name: delete-pod
  target: Pod
  delete: true
  cued: target == null || target.status.phase in ['Succeeded', 'Failed']
  # The controller holds back news of a pod for a second, and backs off for ten more if it has failed.
  allowance: "duration(target != null && target.status.phase == 'Failed' ? '11s' : '1s')"
  reacted: size(made) > 0
- name: shrink
  undoes: grow
  patch:
    spec:
      parallelism: ${replicas}
  reacted: deleted > 0
# A pod that ends soon may never be seen ready.
converged: >-
  made.exists(p, p.status.phase == 'Succeeded') ||
  [object.status.active, object.status.ready, ready].all(n, n == object.spec.parallelism)
---
apiVersion: batch/v1
kind: Job
metadata:
  name: load
spec:
  parallelism: ${replicas}
  # It never completes: a pod that ends is counted and replaced, so the load stays in place.
  completions: 2147483647
  backoffLimit: 2147483647
  # Otherwise a deleted pod counts as failed however it exits, and the Job backs off.
  podReplacementPolicy: Failed
  template:
    metadata:
      labels: {app: load}
    spec:
      restartPolicy: Never
      containers:
      - name: app
        image: registry.k8s.io/pause:3.10.2
