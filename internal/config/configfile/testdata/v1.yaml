# Every later release must open this file, and read all of it as the first did.
# Never edit it: a new field goes into a new sample.
apiVersion: kubeletsim.dev/v1
kind: Config
seed: 42
profile: lean
groups:
  - name: general
    nodes: 100
  - name: gpu
    nodes: 8
    cpu: 96
    memory: 1Ti
    ephemeralStorage: 500Gi
    pods: 250
    extendedResources:
      nvidia.com/gpu: 8
    labels:
      pool: gpu
      driver: "1.10"
    taint: false
    taints:
      - nvidia.com/gpu=present:NoSchedule
    zones: [east-a, east-b]
    podCIDR: 10.128.0.0/12
    nodeCIDR: 10.64.0.0/16
    runTime: 1m
    maxCrashBackOff: 30s
    shutdownGracePeriod: 45s
    shutdownGracePeriodCriticalPods: 15s
rules:
  - name: training
    match:
      namespaces: [ml, team-*]
      labels: app=train,tier!=canary
      image: registry.example/ml/*
      container: main
    set:
      pull-latency: 20s..40s
      pull-error: 5%
      start-latency: 500ms
      run-time: 10s@30%, 1m..2m@60%, forever
      exit-code: 1..3@10%
      oom-kill: true
      stop-time: forever
      usage-memory: 1Gi..4Gi
  - match:
      labels: {app: web}
    set:
      startup-probe: fail 10s..20s, pass
      liveness-probe: pass 1m, fail@5%, pass
      readiness-probe: pass 1m, flaky 20% 10s, repeat
      exit-code.migrate: 0
faults:
  - action: reboot
    perNodeHour: 0.01
  - action: partition
    perNodeHour: 2
    for: 90s
    groups: [gpu]
