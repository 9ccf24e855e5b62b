# shellcheck shell=bash disable=SC2034,SC2154
# What the scripts share: messages, packages and the build. The caller sets $root.

# D3's packages are there for the notices of what Vega embeds.
chart_packages=(libjs-vega node-d3-{dsv,geo,scale,shape,timer})
build_packages=(g++ cmake ninja-build libbenchmark-dev libcli11-dev libdnnl-dev
  libeigen3-dev libfccp-dev libfmt-dev libhwloc-dev libtomlplusplus-dev
  libsimdjson-dev libsqlite3-dev nlohmann-json3-dev zlib1g-dev "${chart_packages[@]}")
# A site's own MPI, as in NVIDIA's containers, gets no second one beside it.
{ command -v mpicxx && command -v mpiexec; } >/dev/null || build_packages+=(libopenmpi-dev openmpi-bin)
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

find_conda() { command -v micromamba || command -v mamba || command -v conda; }

# Usage: make_conda_environment PREFIX YAML. One that was made from the same text is kept.
make_conda_environment() {
  [[ $2 != "$(cat "$1.yml" 2>/dev/null)" ]] || return 0
  local conda
  conda=$(find_conda) || die "install micromamba, mamba or conda first, to create $1"
  say "creating $1"
  rm -rf "$1"
  mkdir -p "$(dirname "$1")"
  echo "$2" >"$1.new.yml"
  "$conda" env create --yes --quiet --prefix "$1" --file "$1.new.yml" ||
    die "conda could not create the environment of $1.new.yml"
  mv "$1.new.yml" "$1.yml"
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
