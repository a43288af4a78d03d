apiVersion: kubeletsim.dev/v1
kind: ScaleTest
metadata:
  name: finishing-jobs
about: the number of finished Jobs, while new ones run and finish
unit: finished Jobs
queues: [job, job_orphan_pod, ttl_jobs_to_delete]
watch: [batch/v1/jobs]
converged: size(jobs) == 1 && jobs[0].status.succeeded == replicas && size(pods) == replicas
disturbances:
  - name: a new Job
    requests:
      - create: jobs
        with:
          apiVersion: batch/v1
          kind: Job
          metadata:
            name: new-${{ serial }}
          spec:
            ttlSecondsAfterFinished: 0
            template:
              metadata:
                labels: {app: load}
              spec:
                restartPolicy: Never
                containers:
                  - {name: app, image: busybox, command: ["true"]}
    # The controller batches its work for a second.
    allow: duration('1s')
    reacted: made > 0
---
apiVersion: batch/v1
kind: Job
metadata:
  name: load
spec:
  completions: ${{ replicas }}
  parallelism: ${{ replicas }}
  template:
    metadata:
      labels: {app: load}
    spec:
      restartPolicy: Never
      containers:
        - {name: app, image: busybox, command: ["true"]}
