apiVersion: kubeletsim.dev/v1
kind: ScaleTest
metadata:
  name: jobs
about: the number of running Jobs
unit: Jobs
queues: [job, job_orphan_pod]
watch: [batch/v1/jobs]
# A short pod may never be seen ready, so one that has ended by itself counts too.
converged: >-
  succeeded > deleted ||
  jobs.all(o, [o.status.active, o.status.ready, ready, live].all(n, n == o.spec.parallelism))
disturbances:
  - name: one replica more
    requests:
      - patch: jobs[0]
        with: {spec: {parallelism: "${{ replicas + 1 }}"}}
    reacted: made > 0
    undo:
      requests:
        - patch: jobs[0]
          with: {spec: {parallelism: "${{ replicas }}"}}
      reacted: deleted > 0
  - name: a deleted pod
    requests:
      - delete: pods[0]
    cued: succeeded + failed > 0
    # The controller batches its news of pods for a second, and backs off for ten after one has failed.
    allow: "failed > 0 ? duration('11s') : duration('1s')"
    reacted: made > 0
---
apiVersion: batch/v1
kind: Job
metadata:
  name: load
spec:
  parallelism: ${{ replicas }}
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
        - {name: app, image: registry.k8s.io/pause:3.10.2}
