# shellcheck shell=bash
# Bash completion for overlap-bench. The program itself says what may come next.

_overlap_bench() {
  local program=${1/#\~/$HOME} current=$2 offers before=''
  offers=$("$program" --complete "${COMP_WORDS[@]:1:COMP_CWORD-1}" "$current" 2>/dev/null)
  # In a list, the last value is the one being typed.
  [[ $current != *,* ]] || before=${current%,*},
  mapfile -t COMPREPLY < <(compgen -P "$before" -W "${offers%:files}" -- "${current##*,}")
  if [[ $offers == *:files ]]; then
    compopt -o filenames 2>/dev/null
    mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -f -- "$current")
  fi
}

complete -o default -F _overlap_bench overlap-bench
