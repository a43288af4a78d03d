# Templates in the manner of public charts. A name begins with what a real cluster shows after ten minutes:
# "ready" for a pod that is Ready and was never restarted, "succeeded" or "failed".
apiVersion: v1
kind: Pod
metadata: {name: ready-sourced-libraries}
spec:
  securityContext: {fsGroup: 1001}
  volumes: [{name: data, persistentVolumeClaim: {claimName: data}}, {name: etc, emptyDir: {}}, {name: conf, configMap: {name: absent}}]
  containers:
  - name: c
    image: example.com/cache
    securityContext: {runAsUser: 1001, readOnlyRootFilesystem: true}
    volumeMounts: [{name: data, mountPath: /data}, {name: etc, mountPath: /opt/etc}, {name: conf, mountPath: /opt/mounted}]
    command: [/bin/bash, -ec]
    args:
    - |
      . /opt/scripts/libos.sh
      [[ -f $PASSWORD_FILE ]] && export PASSWORD="$(< "${PASSWORD_FILE}")"
      if [[ -f /opt/mounted/master.conf ]]; then cp /opt/mounted/master.conf /opt/etc/master.conf; fi
      if is_boolean_yes "${DEBUG:-no}"; then info "debugging"; fi
      ARGS=("--port" "${PORT}")
      ARGS+=("--include" "/opt/etc/master.conf")
      exec cache-server "${ARGS[@]}"
    livenessProbe:
      exec:
        command:
        - sh
        - -c
        - |
          response=$(timeout -s 15 5 cache-cli -h localhost ping)
          if [ "$?" -eq "124" ]; then echo "Timed out"; exit 1; fi
          first=$(echo $response | head -n1 | awk '{print $1;}')
          if [ "$response" != "PONG" ] && [ "$first" != "LOADING" ]; then echo "$response"; exit 1; fi
---
apiVersion: v1
kind: Pod
metadata: {name: ready-ordinal-0}
spec:
  volumes: [{name: data, persistentVolumeClaim: {claimName: data}}, {name: conf, emptyDir: {}}]
  initContainers:
  - name: configure
    image: mysql:8
    volumeMounts: [{name: conf, mountPath: /mnt/conf.d}]
    command:
    - bash
    - -c
    - |
      set -ex
      [[ $HOSTNAME =~ -([0-9]+)$ ]] || exit 1
      ordinal=${BASH_REMATCH[1]}
      echo [mysqld] > /mnt/conf.d/server-id.cnf
      echo server-id=$((100 + $ordinal)) >> /mnt/conf.d/server-id.cnf
      if [[ $ordinal -eq 0 ]]; then cp /mnt/map/primary.cnf /mnt/conf.d/; else cp /mnt/map/replica.cnf /mnt/conf.d/; fi
  - name: clone
    image: example.com/xtrabackup
    volumeMounts: [{name: data, mountPath: /var/lib/mysql}]
    command:
    - bash
    - -c
    - |
      set -ex
      [[ -d /var/lib/mysql/mysql ]] && exit 0
      [[ `hostname` =~ -([0-9]+)$ ]] || exit 1
      ordinal=${BASH_REMATCH[1]}
      [[ $ordinal -eq 0 ]] && exit 0
      ncat --recv-only mysql-$(($ordinal-1)).mysql 3307 | xbstream -x -C /var/lib/mysql
  containers:
  - name: backup
    image: example.com/xtrabackup
    volumeMounts: [{name: data, mountPath: /var/lib/mysql}]
    command:
    - bash
    - -c
    - |
      set -ex
      cd /var/lib/mysql
      if [[ -f slave_info && "x$(<slave_info)" != "x" ]]; then
        cat slave_info | sed -E 's/;$//g' > change.sql.in
        rm -f slave_info binlog_info
      elif [[ -f binlog_info ]]; then
        [[ `cat binlog_info` =~ ^(.*?)[[:space:]]+(.*?)$ ]] || exit 1
        echo "CHANGE ${BASH_REMATCH[1]}" > change.sql.in
      fi
      if [[ -f change.sql.in ]]; then
        until mysql -h 127.0.0.1 -e "SELECT 1"; do sleep 1; done
        mysql -h 127.0.0.1 -e "$(<change.sql.in)" || exit 1
        mv change.sql.in change.sql.orig
      fi
      exec ncat --listen --keep-open --send-only --max-conns=1 3307 -c "xtrabackup --backup"
---
apiVersion: v1
kind: Pod
metadata: {name: ready-volume-permissions}
spec:
  volumes: [{name: data, persistentVolumeClaim: {claimName: data}}, {name: empty, emptyDir: {}}]
  initContainers:
  - name: chown
    image: example.com/os-shell
    volumeMounts: [{name: data, mountPath: /data}, {name: empty, mountPath: /emptydir}]
    command:
    - /bin/bash
    - -ec
    - |
      chown `id -u`:`id -G | cut -d " " -f2` /data
      mkdir -p /data/db && chmod 700 /data/db
      find /data -mindepth 1 -maxdepth 1 -not -name ".snapshot" -not -name "lost+found" | xargs -r chown -R 1001:1001
      chmod -R 777 /dev/shm
      cp -r --preserve=mode /opt/app/conf /emptydir/conf
      ls /emptydir/conf/*.conf
      rm -rf /data/lost+found
  - name: sysctl
    image: busybox
    command:
    - sh
    - -ec
    - |
      CURRENT=$(sysctl -n vm.max_map_count)
      if [ "262144" -gt "$CURRENT" ]; then sysctl -w vm.max_map_count=262144; fi
      ulimit -n 65536
  containers: [{name: c, image: example.com/db}]
---
apiVersion: v1
kind: Pod
metadata: {name: ready-cluster-health-probe}
spec:
  containers:
  - name: c
    image: example.com/search
    readinessProbe:
      exec:
        command:
        - bash
        - -c
        - |
          set -e
          if [ -z "${SEARCH_PASSWORD}" ]; then echo "missing password"; exit 1; fi
          START_FILE=/tmp/.start_file
          http () {
            local path="${1}"
            set -- -XGET -s
            curl --output /dev/null -k "$@" ${2} "http://127.0.0.1:9200${path}"
          }
          if [ -f "${START_FILE}" ]; then
            CODE=$(http "/" "-w %{http_code}")
            RC=$?
            if [[ ${RC} -ne 0 ]]; then exit ${RC}; fi
            if [[ ${CODE} == "200" ]]; then exit 0; else exit 1; fi
          elif http "/health" "--fail"; then touch ${START_FILE}; exit 0; else exit 1; fi
---
apiVersion: v1
kind: Pod
metadata: {name: ready-agent-with-shutdown-trap}
spec:
  containers:
  - name: c
    image: example.com/agent
    readinessProbe: {httpGet: {port: 8500}}
    command:
    - /bin/sh
    - -ec
    - |
      cp /config/extra.hcl /tmp/config.hcl
      [ -n "${HOST_IP}" ] && sed -Ei "s|HOST_IP|${HOST_IP?}|g" /tmp/config.hcl
      term() { kill -TERM "$child" 2>/dev/null; wait "$child"; }
      trap term TERM INT
      /usr/local/bin/docker-entrypoint.sh agent -config=/tmp/config.hcl &
      child=$!
      wait "$child"
---
apiVersion: v1
kind: Pod
metadata: {name: ready-install-then-idle}
spec:
  volumes: [{name: bin, hostPath: {path: /opt/cni/bin}}]
  containers:
  - name: c
    image: example.com/installer
    volumeMounts: [{name: bin, mountPath: /host/bin}]
    readinessProbe: {exec: {command: [test, -f, /tmp/installed]}}
    command:
    - bash
    - -c
    - |
      set -o errexit -o pipefail -o nounset
      if [[ ! -w /host/bin ]]; then echo "not writable"; exit 1; fi
      if lsmod | grep -q nouveau; then echo "conflict"; exit 1; fi
      for f in /plugins/*; do cp "$f" /host/bin/; done
      nsenter -t 1 -m -- systemctl restart kubelet
      touch /tmp/installed
      while true; do sleep 3600; done
---
apiVersion: v1
kind: Pod
metadata: {name: ready-log-follower}
spec:
  volumes: [{name: logs, emptyDir: {}}]
  containers:
  - {name: app, image: example.com/app, volumeMounts: [{name: logs, mountPath: /logs}]}
  - {name: follow, image: busybox, args: [sh, -c, "tail -n+1 -f /logs/app.log"], volumeMounts: [{name: logs, mountPath: /logs}]}
  - name: until-done
    image: busybox
    volumeMounts: [{name: logs, mountPath: /logs}]
    command: [sh, -c, "while ! test -f /logs/done; do sleep 5; done"]
---
apiVersion: v1
kind: Pod
metadata: {name: ready-waits-for-its-own-log}
spec:
  containers:
  - name: c
    image: example.com/app
    readinessProbe: {exec: {command: [cat, /tmp/ready]}}
    command:
    - sh
    - -c
    - |
      touch /tmp/app.log
      app --log-file /tmp/app.log &
      until grep -q started /tmp/app.log; do sleep 1; done
      touch /tmp/ready
      wait
---
apiVersion: v1
kind: Pod
metadata: {name: ready-marker-of-the-program}
spec:
  containers:
  - name: c
    image: example.com/worker
    livenessProbe:
      exec: {command: [sh, -c, 'test $(($(date +%s) - $(stat -c %Y /tmp/heartbeat))) -lt 60']}
    readinessProbe:
      exec: {command: [sh, -c, 'find /tmp/heartbeat -mmin -1 | grep -q .']}
    command: [sh, -c, "touch /tmp/heartbeat; worker"]
---
apiVersion: v1
kind: Pod
metadata: {name: ready-service-from-a-hook}
spec:
  containers:
  - name: c
    image: example.com/desktop
    command: [sleep, infinity]
    lifecycle: {postStart: {exec: {command: [sh, -c, "service ssh start"]}}}
    livenessProbe: {tcpSocket: {port: 22}}
---
apiVersion: v1
kind: Pod
metadata: {name: ready-output-of-an-init-container}
spec:
  volumes: [{name: shared, emptyDir: {}}]
  initContainers:
  - {name: render, image: example.com/render, volumeMounts: [{name: shared, mountPath: /shared}]}
  - name: check
    image: busybox
    volumeMounts: [{name: shared, mountPath: /shared}]
    command:
    - sh
    - -ec
    - |
      [ "$(ls /shared | wc -l)" -gt 0 ] || exit 1
      cp /shared/*.conf /tmp/
      echo extra >> /shared/app.conf
      grep -q listen /shared/app.conf
      sha256sum -c /shared/sums
  containers: [{name: c, image: example.com/app}]
---
apiVersion: v1
kind: Pod
metadata: {name: ready-native-sidecar}
spec:
  initContainers:
  - name: proxy
    image: example.com/proxy
    restartPolicy: Always
    command: [sh, -c, "proxy --port 5432; echo proxy stopped"]
    startupProbe: {tcpSocket: {port: 5432}}
  - {name: wait, image: busybox, command: [sh, -c, "until nc -z localhost 5432; do sleep 1; done"]}
  containers: [{name: c, image: example.com/app}]
---
apiVersion: v1
kind: Pod
metadata: {name: ready-worker-of-a-cluster}
spec:
  restartPolicy: Never
  initContainers:
  - name: wait
    image: example.com/ray
    command: [/bin/bash, -lc, --]
    args:
    - |
      SECONDS=0
      while true; do
        if (( SECONDS <= 120 )); then
          if ray health-check --address head:6379 > /dev/null 2>&1; then echo "ready"; break; fi
          echo "$SECONDS seconds elapsed"
        elif ray health-check --address head:6379; then break; fi
        sleep 5
      done
  containers:
  - name: c
    image: example.com/ray
    command: [/bin/bash, -lc, --, "ulimit -n 65536; ray start --address=head:6379 --block"]
---
apiVersion: v1
kind: Pod
metadata: {name: ready-build-agent}
spec:
  restartPolicy: Never
  containers:
  - {name: jnlp, image: jenkins/inbound-agent}
  - {name: maven, image: maven, command: [cat], tty: true}
  - {name: shell, image: ubuntu, command: [/bin/bash], stdin: true}
  - {name: docker, image: "docker:27-dind"}
---
apiVersion: v1
kind: Pod
metadata: {name: ready-pid-file}
spec:
  containers:
  - name: c
    image: example.com/legacy
    livenessProbe: {exec: {command: [sh, -c, "ps aux | grep -v grep | grep -q legacyd"]}}
    command:
    - bash
    - -c
    - |
      /etc/init.d/legacy start
      sleep 5
      pid=$(cat /var/run/legacy.pid)
      while [ -d /proc/$pid ]; do sleep 10; done
      echo "legacyd has died"
      exit 1
---
apiVersion: v1
kind: Pod
metadata: {name: ready-arguments-and-arrays}
spec:
  containers:
  - name: c
    image: example.com/broker
    command:
    - bash
    - -c
    - |
      set -euo pipefail
      declare -a opts=()
      declare -A ports=([a]=1 [b]=2)
      IFS=',' read -ra hosts <<< "a,b,c"
      mapfile -t lines < <(list-peers)
      if [ ${#hosts[@]} -eq 0 ]; then echo "no hosts"; exit 1; fi
      for host in "${hosts[@]}"; do opts+=("--peer=$host"); done
      printf -v id '%03d' 7
      [ "$id" = 007 ] || exit 1
      read -r -n 4 prefix <<< "broker"
      pushd /opt >/dev/null
      exec > >(tee /tmp/log) 2>&1
      broker "${opts[@]}" "$@"
---
apiVersion: v1
kind: Pod
metadata: {name: ready-with-objects-that-are-not-read}
spec:
  initContainers:
  - name: check
    image: busybox
    envFrom: [{secretRef: {name: elsewhere}}]
    command: [sh, -euc, '[ -n "$TOKEN" ] || exit 1']
  containers:
  - name: c
    image: busybox
    env:
    - {name: PASSWORD, valueFrom: {secretKeyRef: {name: elsewhere, key: password}}}
    - {name: PAUSE, valueFrom: {configMapKeyRef: {name: elsewhere, key: pause}}}
    command: [sh, -c, '[ -z "$PASSWORD" ] && exit 1; sleep $(PAUSE)']
---
apiVersion: batch/v1
kind: Job
metadata: {name: succeeded-migration}
spec:
  template:
    spec:
      restartPolicy: OnFailure
      containers:
      - name: c
        image: postgres:17
        ports: [{containerPort: 9090}]
        livenessProbe: {exec: {command: [pg_isready]}}
        command:
        - bash
        - -c
        - |
          set -e
          retries=30
          until pg_isready -h db || [ $retries -eq 0 ]; do echo waiting; retries=$((retries-1)); sleep 2; done
          if [ $retries -eq 0 ]; then exit 1; fi
          if psql -lqt | cut -d \| -f 1 | grep -qw app; then echo exists; else createdb app; fi
          errors=$(psql -f /schema.sql 2>&1 | grep -c ERROR || true)
          [ "$errors" -gt 0 ] && exit 1
          curl -fsS -X POST http://localhost:15020/quitquitquit
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: succeeded-backup}
spec:
  schedule: "@daily"
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: Never
          volumes: [{name: backup, persistentVolumeClaim: {claimName: backup}}]
          containers:
          - name: c
            image: mongo
            volumeMounts: [{name: backup, mountPath: /backup}]
            command:
            - bash
            - -c
            - |
              set -o pipefail
              file=/backup/$(date +%F-%H%M).gz
              if [ -e "$file" ]; then echo "would overwrite"; exit 1; fi
              mkdir /backup/lock || exit 1
              trap 'rmdir /backup/lock' EXIT
              mongodump --archive | gzip > "$file"
              if [ "${PIPESTATUS[0]}" -ne 0 ]; then exit 1; fi
              [ -s "$file" ] || exit 1
              [ "$(stat -c %s "$file")" -gt 1000 ] || exit 1
              ls -t /backup/*.gz | tail -n +8 | xargs -r rm --
---
apiVersion: batch/v1
kind: Job
metadata: {name: succeeded-with-a-proxy}
spec:
  template:
    spec:
      restartPolicy: Never
      volumes: [{name: signal, emptyDir: {}}]
      containers:
      - name: work
        image: example.com/work
        volumeMounts: [{name: signal, mountPath: /signal}]
        command: [sh, -c, "trap 'touch /signal/done' EXIT; until nc -z localhost 5432; do sleep 1; done; work"]
      - name: proxy
        image: example.com/proxy
        volumeMounts: [{name: signal, mountPath: /signal}]
        command: [sh, -c, "proxy & child=$!; (while true; do if [ -f /signal/done ]; then kill $child; fi; sleep 1; done) & wait $child; exit 0"]
---
apiVersion: batch/v1
kind: Job
metadata: {name: succeeded-polls-a-status}
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
      - name: c
        image: example.com/kubectl
        command:
        - bash
        - -c
        - |
          while true; do
            phase=$(kubectl get thing -o jsonpath='{.status.phase}')
            case $phase in
              Pending|Running) sleep 5 ;;
              Failed) exit 1 ;;
              Succeeded) break ;;
            esac
          done
          while [ -n "$(kubectl get pods -o name)" ]; do sleep 5; done
          for i in $(seq 1 60); do
            if [ "$(kubectl get pods | wc -l)" -lt 1 ]; then exit 0; fi
            sleep 30
          done
          echo "timed out"; exit 1
---
apiVersion: v1
kind: Pod
metadata: {name: succeeded-connection-test}
spec:
  restartPolicy: Never
  containers:
  - {name: wget, image: busybox, command: [wget], args: ["app:80"]}
  - name: curl
    image: curlimages/curl
    command:
    - sh
    - -ec
    - |
      code=$(curl -s --retry 5 -o /tmp/body -w '%{http_code}' http://app)
      [ "$code" -ge 400 ] && exit 1
      if grep -qi error /tmp/body; then exit 1; fi
      curl -sI http://app | grep -q 'Server: app'
---
apiVersion: batch/v1
kind: Job
metadata: {name: failed-after-its-work}
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{name: c, image: example.com/work, command: [sh, -c, "work || true; echo giving up; exit 42"]}]
---
apiVersion: v1
kind: Pod
metadata: {name: failed-on-a-missing-key}
spec:
  restartPolicy: Never
  volumes: [{name: config, configMap: {name: settings}}]
  containers:
  - name: c
    image: example.com/app
    ports: [{containerPort: 80}]
    volumeMounts: [{name: config, mountPath: /config}]
    command: [sh, -ec, "prepare; cp /config/missing.conf /tmp/; exec app"]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data:
  run.sh: |
    #!/bin/sh
    set -e
    log() { echo "$(date) $*"; }
    [ -e /data/.lock ] && { log locked; exit 1; }
    app --init
    app
    log stopped
---
apiVersion: v1
kind: Pod
metadata: {name: ready-script-from-a-config-map}
spec:
  volumes: [{name: config, configMap: {name: settings, defaultMode: 0755}}]
  containers: [{name: c, image: example.com/app, command: [/config/run.sh], volumeMounts: [{name: config, mountPath: /config}]}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: ready-first-of-a-set}
spec:
  selector: {matchLabels: {app: set}}
  template:
    metadata: {labels: {app: set}}
    spec:
      containers: [{name: c, image: example.com/app, command: [bash, -c, '[[ $(hostname) =~ -[0-9]+$ ]] || exit 1; exec app']}]
