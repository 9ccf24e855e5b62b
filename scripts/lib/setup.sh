# shellcheck shell=bash disable=SC2034,SC2154
# What the scripts share: messages, packages and the build. The caller sets $root.

build_packages=(g++ cmake ninja-build libbenchmark-dev libcli11-dev libdnnl-dev
  libeigen3-dev libfccp-dev libfmt-dev libhwloc-dev libopenmpi-dev libtomlplusplus-dev
  libjs-vega libsimdjson-dev libsqlite3-dev nlohmann-json3-dev openmpi-bin zlib1g-dev)
test_packages=(librapidcheck-dev libgtest-dev libgmock-dev libbenchmark-tools python3-pytest python3-scipy python3-yaml
  ccache dpkg-dev file groff-base)

say() { echo "$(basename "$0"): $*" >&2; }

die() {
  say "$@"
  exit 1
}

as_root() { if [[ $EUID -eq 0 ]]; then "$@"; else sudo "$@"; fi; }

install_missing() {
  if ! command -v dpkg-query >/dev/null; then
    say "this is not Debian or Ubuntu, so the libraries in docs/building.md must be installed already"
    return
  fi
  local package missing=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  if ! as_root true 2>/dev/null; then
    say "without root or sudo, these stay missing: ${missing[*]}"
    say "CMake fetches the small libraries; for the rest, see environment.yml and docs/building.md"
    return
  fi
  say "installing ${missing[*]}"
  as_root apt-get update -qq >&2
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# Usage: build_project PRESET [CMAKE_OPTION...]. Standard output is left for results.
build_project() {
  local log options=()
  command -v ninja >/dev/null || options+=(-G "Unix Makefiles")
  log=$(cd "$root" && cmake --preset "$@" "${options[@]}" 2>&1) || die "CMake failed:"$'\n'"$log"
  grep -E 'Back ends|Leaving out|Fetching' <<<"$log" >&2
  say "building"
  (cd "$root" && cmake --build --preset "$1" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" >&2)
}
