#!/bin/bash
# Runs a real kubelet and containerd, shut into namespaces of their own. The caller makes all but that of cgroups.
#   node.sh boot  FOLDER CGROUP NUMBER PROGRAMS   as process 1. The kubelet is down while FOLDER/stopped exists.
#   node.sh clean FOLDER CGROUP                   removes the node's cgroups, after it has ended.
set -eu
verb=$1 folder=$2 cgroup=$3 number=${4:-} programs=${5:-}

# Mounts each hierarchy of cgroup v1, and runs a command with its mount point and this process's place in it.
each_hierarchy() {
  mount -t tmpfs none /sys/fs/cgroup
  while IFS=: read -r id controllers place; do
    [ "$id" != 0 ] || continue
    top=/sys/fs/cgroup/${controllers#name=}
    mkdir "$top"
    mount -t cgroup -o "${controllers/name=/none,name=}" none "$top"
    "$1" "$top" "$top$place"
  done <<<"$(cat /proc/self/cgroup)"
}

remove_cgroup() { [ ! -d "$2/$cgroup" ] || find "$2/$cgroup" -depth -type d -delete; }

# The node's cgroups nest under the caller's, so the caller's limits still hold.
enter_cgroup() {
  remove_cgroup "$@"
  mkdir "$2/$cgroup"
  for file in cpuset.cpus cpuset.mems; do
    [ ! -e "$2/$file" ] || cat "$2/$file" >"$2/$cgroup/$file"
  done
  echo $$ >"$2/$cgroup/cgroup.procs"
}

# Whatever the kubelet or a pod would change on the host is covered by a private mount.
cover_host() {
  mount -t tmpfs none /run
  mkdir -p /run/{node,programs} "$folder"/{cni,hosts/_default,kubelet,log,tmp}
  mount --bind "$folder" /run/node
  mount --bind "$programs" /run/programs
  mount --bind /run/node/tmp /tmp
  mount --bind /run/node/log /var/log
  mount -t tmpfs none /var/lib
  mkdir /var/lib/kubelet
  mount --bind /run/node/kubelet /var/lib/kubelet
  each_hierarchy true
  for pair in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 kernel/keys/root_maxkeys=1000000 \
    kernel/keys/root_maxbytes=25000000 "kernel/random/boot_id=$(cat /proc/sys/kernel/random/uuid)"; do
    setting=${pair%=*}
    mkdir -p "/run/${setting%/*}"
    echo "${pair#*=}" >"/run/$setting"
    [ ! -e "/proc/sys/$setting" ] || mount --bind "/run/$setting" "/proc/sys/$setting"
  done
  mount --make-rshared /
}

configure() {
  echo 'server = "http://127.0.0.1:5000"' >hosts/_default/hosts.toml
  cat >cni/10-pods.conflist <<END
{"cniVersion": "1.0.0", "name": "pods", "plugins": [{"type": "bridge", "bridge": "cni$number", "isGateway": true,
  "ipam": {"type": "host-local", "dataDir": "/run/ipam", "subnet": "10.244.$number.0/24"}}]}
END
  cat >containerd.toml <<END
version = 3
root = "/run/node/containerd"
disabled_plugins = ["io.containerd.nri.v1.nri", "io.containerd.internal.v1.opt"]
[plugins.'io.containerd.cri.v1.images']
use_local_image_pull = true
registry.config_path = "/run/node/hosts"
[plugins.'io.containerd.cri.v1.runtime']
restrict_oom_score_adj = true
disable_apparmor = true
cni = {bin_dirs = ["/run/programs/cni"], conf_dir = "/run/node/cni"}
END
  # The nodes share one network namespace, so no kubelet listens.
  cat >kubelet.yaml <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
enableServer: false
healthzPort: 0
failCgroupV1: false
failSwapOn: false
oomScoreAdj: 0
resolvConf: ""
clusterDNS: [10.96.0.10]
clusterDomain: cluster.local
makeIPTablesUtilChains: false
volumePluginDir: /run/node/plugins
evictionHard: {memory.available: 100Mi}
imageGCHighThresholdPercent: 100
END
}

run_node() {
  containerd --config containerd.toml &
  sleep 2
  kubelet=
  while sleep 0.2; do
    if [ -e stopped ] && [ "$kubelet" ]; then
      kill -9 "$kubelet"
      kubelet=
    elif [ ! -e stopped ] && [ ! "$kubelet" ]; then
      kubelet --config kubelet.yaml --kubeconfig kubeconfig --hostname-override "real-$number" --node-ip 10.200.0.1 -v 2 &
      kubelet=$!
    fi
  done
}

export PATH=/run/programs:$PATH:/usr/sbin:/sbin
case $verb in
boot)
  # A reboot loses the bridge too.
  ip link del "cni$number" 2>/dev/null || true
  each_hierarchy enter_cgroup
  umount -R /sys/fs/cgroup
  exec unshare --cgroup bash "$0" init "$folder" "$cgroup" "$number" "$programs" ;;
init)
  cover_host
  cd /run/node
  configure
  run_node ;;
clean) each_hierarchy remove_cgroup ;;
esac
