# shellcheck shell=bash
# A bare Debian root file system, of the release that this machine runs. Needs root, and setup.sh.

# Prints its address and the release's name.
debian_mirror() {
  # shellcheck disable=SC2016  # apt's own placeholders
  apt-get indextargets --format '$(REPO_URI) $(CODENAME)' 'Label: Debian' | grep -v -- '-updates' | head -n 1 | grep . ||
    die "apt lists no Debian mirror"
}

# Usage: make_debian_box FOLDER PACKAGE,PACKAGE. One that was made before is kept.
make_debian_box() {
  [[ ! -x $1/usr/bin/apt-get || -d $1/debootstrap ]] || return 0
  local mirror suite
  install_missing debootstrap
  read -r mirror suite < <(debian_mirror)
  say "making $1"
  debootstrap --variant=minbase --include="$2" "$suite" "$1" "$mirror" >/dev/null
}

# Usage: offline_in_box FOLDER SCRIPT [ARGUMENT_0]. As an ordinary user, with loopback as the only network.
offline_in_box() {
  # shellcheck disable=SC2016  # expanded inside the namespaces
  unshare --mount --net --pid --fork --kill-child bash -euc '
    mount -t proc proc "$0/proc"
    for folder in dev sys; do mount --rbind "/$folder" "$0/$folder"; done
    ip link set lo up
    exec env -i HOME=/tmp PATH=/usr/sbin:/usr/bin chroot --userspec=nobody:nogroup "$0" bash -euo pipefail -c "$@"' "$@"
}
