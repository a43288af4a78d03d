rules:
  - name: slow-web
    match:
      labels: app=web
    set:
      pull-latency: 4s
