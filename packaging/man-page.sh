#!/usr/bin/env bash
# Writes the man page from the program's own --help, so that the two cannot differ.
# Usage: man-page.sh PROGRAM PAGE
set -euo pipefail
program=$1
page=$2
to_roff() { awk -f "$(dirname "$0")/help-to-roff.awk"; }

version=$("$program" --version)
help=$("$program" --help)
commands=$(awk 'listing && /^  [a-z]/ { print $1 } /^[^ ]/ { listing = tolower($0) == "subcommands:" }' <<<"$help")
{
  cat <<ROFF
.TH OVERLAP-BENCH 1 "" "$version" "User Commands"
.nh
.ad l
.SH NAME
overlap-bench \\- measure how compute and collectives slow each other
.SH DESCRIPTION
ROFF
  to_roff <<<"$help"
  for command in $commands; do
    echo ".SH \"OVERLAP-BENCH ${command^^}\""
    "$program" "$command" --help | to_roff
  done
  cat <<'ROFF'
.SH ENVIRONMENT
.TP
.B OVERLAP_BENCH_MPIEXEC
The MPI launcher that starts the ranks, in place of the one found at build time.
.TP
.B LD_LIBRARY_PATH
Chooses other copies of NCCL or cuDNN.
.SH FILES
Below the prefix that the program is installed in:
.TP
.I share/overlap\-bench/configs
Ready sweeps and models. They are found by name from any directory:
.B overlap\-bench run quick
.TP
.I share/doc/overlap\-bench
The manual: method, result files and accuracy.
ROFF
} >"$page.new"
mv "$page.new" "$page"
