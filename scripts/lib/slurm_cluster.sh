# shellcheck shell=bash
# Two hosts and a Slurm for them, with their files in the current folder. The caller must be root in
# network, UTS, mount and process namespaces of its own, and becomes the host `one`. Needs setup.sh.

# Usage: wait_until WHAT COMMAND...
wait_until() {
  local _
  for _ in {1..120}; do
    if "${@:2}" &>/dev/null; then return; fi
    sleep 0.5
  done
  die "gave up waiting for $1; the logs are in $PWD"
}

# Also writes ./remote-shell, which stands where ssh would: remote-shell two COMMAND.
start_hosts() {
  printf '127.0.0.1 localhost\n10.77.0.1 one\n10.77.0.2 two\n' >hosts
  mount --bind hosts /etc/hosts
  for folder in /run /dev/shm; do mount -t tmpfs -o mode=1755 tmpfs "$folder"; done
  hostname one
  ip link set lo up
  unshare --net --uts --ipc --mount sh -c 'mount -t tmpfs tmpfs /dev/shm && hostname two && touch two-is-up && exec sleep infinity' &
  local two=$!
  wait_until "the second host" test -e two-is-up
  printf '#!/bin/sh\nshift\nexec nsenter --target %d --net --uts --ipc --mount --wd="%s" sh -c "$*"\n' "$two" "$PWD" >remote-shell
  chmod +x remote-shell
  ip link add wire type veth peer name wire netns "$two"
  ip address add 10.77.0.1/24 dev wire
  ip link set wire up
  ./remote-shell two 'ip link set lo up && ip address add 10.77.0.2/24 dev wire && ip link set wire up'
}

bytes_between_hosts() { awk '$1 == "wire:" { printf "%.0f\n", $2 + $10 }' /proc/net/dev; }

start_slurm() {
  mkdir /run/munge state tmp-{one,two}
  head -c 1024 /dev/urandom | install -m 600 /dev/stdin munge.key
  munged --foreground --force --key-file "$PWD/munge.key" --seed-file "$PWD/munge.seed" 2>munge.log &
  wait_until munge munge --no-input

  # Slurm hands out device files, and any will do.
  echo 'Name=gpu File=/dev/null'$'\n''Name=gpu File=/dev/zero' >gres.conf
  echo CgroupPlugin=cgroup/v1 >cgroup.conf # version 2 would need systemd
  cat >slurm.conf <<CONF
ClusterName=check
SlurmctldHost=one
SlurmUser=root
StateSaveLocation=$PWD/state
SlurmdSpoolDir=$PWD/spool-%n
TmpFS=$PWD/tmp-%n
SlurmdLogFile=$PWD/slurmd-%n.log
SlurmdPidFile=$PWD/slurmd-%n.pid
SlurmctldPidFile=$PWD/slurmctld.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SlurmdParameters=config_overrides
MailProg=/bin/true
GresTypes=gpu
NodeName=one,two CPUs=2 Gres=gpu:2
PartitionName=all Nodes=one,two Default=YES
CONF
  export SLURM_CONF=$PWD/slurm.conf
  slurmctld -D -c &>slurmctld.log &
  slurmd -D &>/dev/null &
  ./remote-shell two slurmd -D &>/dev/null &
  # shellcheck disable=SC2016  # asked again each time
  wait_until "Slurm's nodes" sh -c '[ "$(sinfo --noheader --format "%D %t")" = "2 idle" ]'
  say "$(sinfo --version) is up on two hosts"
}
