apiVersion: kubeletsim.dev/v1
kind: ScaleTest
metadata:
  name: cronjobs
about: the number of CronJobs
unit: CronJobs
queues: [cronjob, job]
size:
  pods: "100"
watch: [batch/v1/cronjobs, batch/v1/jobs]
converged: size(jobs) == 0 && size(pods) == 0 && cronjobs.all(o, !has(o.status.active))
disturbances:
  - name: a missed run
    requests:
      - patch: cronjobs[0]
        subresource: status
        with: {status: {lastScheduleTime: "2020-03-01T00:00:00Z"}}
    reacted: size(jobs) + made > 0
    converged: succeeded > 0 && size(jobs) == 0 && size(pods) == 0 && !has(cronjobs[0].status.active)
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: load
spec:
  # It runs only when the test makes it think that it has missed a leap day.
  schedule: 0 0 29 2 *
  successfulJobsHistoryLimit: 0
  jobTemplate:
    spec:
      template:
        metadata:
          labels: {app: load}
        spec:
          restartPolicy: Never
          containers:
            - {name: app, image: busybox, command: ["true"]}
