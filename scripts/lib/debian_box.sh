# shellcheck shell=bash
# A bare Debian root file system, of the release that this machine runs. Needs root, and setup.sh.

# Usage: make_debian_box FOLDER PACKAGE,PACKAGE. One that was made before is kept.
make_debian_box() {
  [[ ! -x $1/usr/bin/apt-get || -d $1/debootstrap ]] || return 0
  local mirror suite
  install_missing debootstrap
  # shellcheck disable=SC2016  # apt's own placeholders
  read -r mirror suite < <(apt-get indextargets --format '$(REPO_URI) $(CODENAME)' 'Label: Debian' | grep -v -- '-updates' | head -n 1) ||
    die "apt lists no Debian mirror"
  say "making $1"
  debootstrap --variant=minbase --include="$2" "$suite" "$1" "$mirror" >/dev/null
}
