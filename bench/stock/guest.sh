#!/bin/sh
# Runs as root in the booted guest. command.py reads the lines that start with @@.
set -u
cd /root || exit

check() {
  name=$1 began=$(date +%s) outcome=ok
  shift
  "$@" || outcome=FAILED
  printf '\n@@ %s %s %s\n' "$outcome" "$(($(date +%s) - began))" "$name"
}

as_user() { runuser --login user --command "cd project && $*"; }

is_stock() {
  grep PRETTY_NAME /etc/os-release
  uname -r
  [ -d /run/systemd/system ] && [ -f /sys/fs/cgroup/cgroup.controllers ] && ! command -v go
}

start_container() {
  busybox=$(find /home/user/.cache/fission-pipeline/tools -path '*/bin/busybox' -type f | head -n 1)
  mkdir image && cp "$busybox" image/ && echo served >image/index.html &&
    tar -C image -c . | docker import - bystander &&
    docker run --detach --name bystander --publish 8080:80 bystander /busybox httpd -f -h / &&
    add_neighbour &&
    container_serves
}

# Its calls cross the engine's NAT and forwarding rules, which a call to localhost would not.
add_neighbour() {
  ip netns add neighbour &&
    ip link add to-neighbour type veth peer name eth0 netns neighbour &&
    ip address add 192.0.2.1/30 dev to-neighbour && ip link set to-neighbour up &&
    ip -n neighbour address add 192.0.2.2/30 dev eth0 && ip -n neighbour link set eth0 up
}

container_serves() {
  for _ in 1 2 3 4 5; do
    ip netns exec neighbour "$busybox" wget -T 10 -q -O - http://192.0.2.1:8080/ | grep served && return
    sleep 2
  done
  return 1
}

# What the lab could change. Settings that come with a module are compared only if they were there before.
machine() {
  sysctl --all 2>/dev/null |
    grep -E '^(vm|net|kernel\.(panic|keys)|fs\.inotify)' | grep -vE 'conntrack_count|netdev_rss_key|stat_refresh'
  sed 's/^/controllers = /' /sys/fs/cgroup/cgroup.subtree_control
  echo "links = $(ls /sys/class/net | xargs)"
  echo "profiles = $(sort /sys/kernel/security/apparmor/profiles | xargs)"
  echo "routes = $(ip -4 route | xargs)"
  echo "cgroups = $(find /sys/fs/cgroup -maxdepth 1 -type d -name '*lab*' -o -name 'kube*' | xargs)"
  echo "mounts = $(grep -cE 'fission|kube|containerd' /proc/mounts)"
  echo "folders = $(ls -d /etc/docker /etc/cni /opt/* /var/lib/cni /var/lib/kubelet /var/log/pods 2>/dev/null | xargs)"
  echo "daemons = $(pgrep -l 'kube|etcd|containerd|docker|coredns' | xargs)"
  echo "firewall = $(iptables-save | grep -v '^#' | sed 's/\[[0-9:]*\]//' | xargs)"
  [ -z "$docker" ] || echo "container = $(docker inspect --format '{{.State.Status}} {{.State.StartedAt}}' bystander)"
  [ -z "$docker" ] || echo "images = $(docker images --quiet | xargs)"
}

unchanged() {
  machine >after
  ! grep -vxFf after before | while read -r name _ value; do
    echo "$name was: $value"
    grep "^$name =" after
  done | grep .
}

bridges_unfiltered() { [ "$filtered" ] || ! grep -v 0 /proc/sys/net/bridge/bridge-nf-call-*; }

docker=$(command -v docker)
check "It has systemd and cgroup v2, and no Go" is_stock
[ -z "$docker" ] || check "A container of the machine's own engine serves" start_container
filtered=$(ls /proc/sys/net/bridge 2>/dev/null)
machine >before
check "./run demo gives its usual verdicts" as_user ./run demo
[ -z "$docker" ] || check "That container serves beside the lab" container_serves
check "./run lab.down succeeds" as_user ./run lab.down
check "Settings, firewall, links, mounts and daemons are as before" unchanged
check "The machine's bridges are filtered only if they were before" bridges_unfiltered
[ -z "$docker" ] || check "That container still serves" container_serves
echo "@@ end"
sync
