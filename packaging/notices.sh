#!/usr/bin/env bash
# Prints the copyright notices and licences of the libraries that some files belong to, from the
# packages that hold them. Exits 1 if one has none.
# Usage: notices.sh FILE...
# shellcheck disable=SC2317  # the finders are called by name
set -uo pipefail
shopt -s nullglob

# Each from_* prints a library's name, and then the files with its notices.
from_conda() {
  local prefix=$1 record licence
  until [[ -d $prefix/conda-meta ]]; do
    [[ $prefix != / ]] || return
    prefix=$(dirname "$prefix")
  done
  record=$(grep -lF "\"${1#"$prefix"/}\"" "$prefix"/conda-meta/*.json | head -n 1) || return
  field() { sed -n "s/^ *\"$1\": \"\(.*\)\".*/\1/p" "$record"; }
  licence=$(field license)
  echo "$(basename "$record" .json) ($licence)"
  [[ $licence != blessing ]] || return 0 # SQLite is in the public domain
  [[ $licence != GPL-3* ]] || echo /usr/share/common-licenses/GPL-3 # GCC's packages hold only their exception to it
  {
    find "$(field extracted_package_dir)/info/licenses" -type f
    field _path | sed -n "s|^share/licenses/|$prefix/&|p"
  } | sort | grep .
}

from_debian() {
  local package
  # With a merged /usr, dpkg knows some files by their old place.
  package=$(dpkg-query --search "$1" || dpkg-query --search "${1#/usr}") || return
  package=${package%%[:,]*}
  dpkg-query --show --showformat '${Package} ${Version}\n' "$package"
  echo "/usr/share/doc/$package/copyright"
  grep -o '/usr/share/common-licenses/[[:alnum:].-]*[[:alnum:]]' "/usr/share/doc/$package/copyright" | sort -u
  [[ -f /usr/share/doc/$package/copyright ]]
}

from_rpm() { rpm --query --file "$1" && rpm --query --licensefiles --file "$1" | grep ^/; }

from_sources() {
  local folder=$1 found _level
  for _level in 1 2 3; do
    folder=$(dirname "$folder")
    found=$(find "$folder" -maxdepth 1 -type f \( -name 'LICENSE*' -o -name 'COPYING*' -o -name 'THIRD-PARTY*' \) | sort)
    [[ -z $found ]] || { basename "$folder" && echo "$found" && return; }
  done
  return 1
}

cat <<'TEXT'
This copy of overlap-bench holds code of the libraries below. Each notice is that of the package that
it was built with, and applies to that library alone.
TEXT
status=0
declare -A printed
for file in "$@"; do
  file=$(realpath "$file")
  found=
  for source in from_conda from_debian from_rpm from_sources; do
    found=$("$source" "$file" 2>/dev/null) && break
    found=
  done
  mapfile -t lines <<<"${found:-$(basename "$(dirname "$file")")/$(basename "$file")}"
  [[ -z ${printed[${lines[0]}]:-} ]] || continue
  printed[${lines[0]}]=yes
  printf '\n==== %s ====\n' "${lines[0]}"
  for notice in "${lines[@]:1}"; do
    # Debian's packages share the text of the common licences.
    if [[ -n ${printed[$notice]:-} ]]; then
      printf '\n%s is printed above.\n' "$(basename "$notice")"
    elif [[ -f $notice ]]; then
      printf '\n---- %s\n' "$(basename "$notice")"
      cat "$notice"
      printed[$notice]=yes
    fi
  done
  [[ -z $found ]] || continue
  # NVIDIA's installer leaves no package, but its headers open with their notice.
  if head -n 5 "$file" | grep -qI Copyright; then
    sed '/\*\//q' "$file"
  else
    echo "Its notice was not found when this was built."
    echo "notices.sh: found no licence for $file" >&2
    status=1
  fi
done
exit "$status"
