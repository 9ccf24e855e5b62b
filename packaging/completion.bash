# shellcheck shell=bash
# Bash completion for overlap-bench. Commands, flags and choices are read from the program's --help.

# Prints the entries of a help text on standard input, one a line: HEADING <tab> NAMES <tab> HELP.
_overlap_bench_entries() {
  awk 'function flush() { if (entry != "") print entry; entry = "" }
    /^            / && entry != "" { sub(/^ +/, ""); entry = entry " " $0; next }
    { flush() }
    !/^ +[^ ]/ { heading = /:$/ ? tolower($0) : ""; next }
    heading != "" && heading !~ /^example/ {
      sub(/^ +/, ""); sub(/, +--/, ",--")
      if (!sub(/  +/, "\t")) $0 = $0 "\t"
      entry = heading "\t" $0
    }
    END { flush() }'
}

# The words of a help like "table (default), csv or json", and nothing for prose.
_overlap_bench_choices() {
  sed -E 's/ \([^)]*\)//g; s/^.*: //; s/;.*//; s/^ +//; s/,? or /, /' <<<"$1" |
    grep -Ex '[a-z0-9-]+(, [a-z0-9-]+)+' | tr -d ,
}

# Usage: _overlap_bench_shipped PROGRAM FOLDER. The names of the files in that folder of configs/.
_overlap_bench_shipped() {
  local programs file
  programs=$(dirname "$(readlink -f "$(command -v "$1")")")
  for file in "$programs"/{configs,../share/overlap-bench/configs}/"$2"/*.{toml,csv}; do
    [[ ! -f $file ]] || basename "${file%.*}"
  done
}

_overlap_bench() {
  local program=${1/#\~/$HOME} current=$2 previous=$3 command=() words='' heading names help flags
  ((COMP_CWORD == 1)) || command=("${COMP_WORDS[1]}")
  [[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}
  while IFS=$'\t' read -r heading names help; do
    flags=${names%% *}
    if [[ $names == -*' '* && ,$flags, == *,"$previous",* ]]; then
      words=$(_overlap_bench_choices "$help")
      [[ ${names#* } != *'|'* ]] || words=$(tr '|' ' ' <<<"${names#* }")
      [[ $previous != --model ]] || words=$(_overlap_bench_shipped "$program" models)
      break
    elif [[ $current == -* ]]; then
      [[ $names != -* ]] || words+=" ${flags//,/ }"
    elif [[ $heading == subcommands: ]]; then
      words+=" $flags"
    elif [[ $flags == CONFIG ]]; then
      words+=" $(_overlap_bench_shipped "$program" .)"
    fi
  done < <("$program" "${command[@]}" --help 2>/dev/null | _overlap_bench_entries)

  # In a list, the last value is the one being typed.
  local before=''
  [[ $current != *,* ]] || before=${current%,*},
  mapfile -t COMPREPLY < <(compgen -P "$before" -W "$words" -- "${current##*,}")
  # The user's own files stand beside the shipped ones.
  if [[ $COMP_CWORD -gt 1 && ($previous == --model || ($previous != -* && $current != -*)) ]]; then
    compopt -o filenames 2>/dev/null
    mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -f -- "$current")
  fi
}

complete -o default -F _overlap_bench overlap-bench
