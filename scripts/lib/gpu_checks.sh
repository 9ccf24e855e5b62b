# shellcheck shell=bash disable=SC2034,SC2154
# The checks of scripts/gpu-check, which sets $gpus. Each leaves its files in the current folder,
# prints what it found, and returns 0, $skipped or a failure. None passes or fails on a timing.

all_checks=(doctor kernels solo loads sweep sanitizer nccl nccl-one-gpu)
skipped=77
deadline_s=460

# Runs a command for at most the time that is left.
in_time() {
  local left=$((deadline_s - SECONDS))
  ((left > 0)) && timeout --kill-after=5 "$left" "$@"
}

# Usage: sweep NAME [flags]. The result folder is NAME, and the report NAME.txt.
sweep() { in_time overlap-bench run --backend cuda --timeout 60s -o "$1" "${@:2}" >"$1.txt"; }

# Usage: column NAME COLUMN. That column of the measured cases, which have no comma before it.
column() {
  awk -F, -v name="$2" 'NR == 1 { for (i = 1; i <= NF; i++) at[$i] = i; next }
    $at["status"] == "ok" { print $at[name] }' "$1/summary.csv"
}

# Says how many cases were measured and skipped, and fails if none was measured.
tally() {
  local measured
  measured=$(column "$1" case | wc -l)
  echo "$measured cases with right outputs, $(($(wc -l <"$1/summary.csv") - 1 - measured)) skipped"
  ((measured > 0))
}

least_and_median() { sort -g | awk '{ all[NR] = $1 } END { print all[1], all[int((NR + 1) / 2)] }'; }

commas() { (IFS=, && echo "$*"); }

count_gpus() {
  local probe=(run --backend cuda --compute gemm:8x8x8:fp32 --collective none --rounds 1 --format csv)
  in_time overlap-bench "${probe[@]}" -o probe >/dev/null 2>probe.log && column probe ranks && return
  cat probe.log >&2
  # Any failure but a missing GPU or back end is for the checks to report.
  ! grep -Eq 'no NVIDIA driver|shows no GPU|has no cuda back end' probe.log && echo 1
}

check_doctor() {
  in_time overlap-bench doctor --backend cuda --timeout 60s >doctor.txt
  local status=$?
  echo "$(grep -c '^warning' doctor.txt) warnings"
  grep -E '^(warning|failed)' doctor.txt
  return "$status"
}

check_kernels() {
  local kernels=(bn-bwd:{32x64x28x28,3x5x7x9}:{nhwc,nchw}:{fp32,fp16,bf16}
    bn-bwd:{32x64x28x28,192x4x112x112}:nhwc:{fp32,fp16,bf16}:relu bn-bwd:32x64x28x28:nchw:fp16:relu
    gemm:{1024x512x2048,33x65x129}:{fp32,fp16,bf16})
  sweep kernels -g 1 --compute "$(commas "${kernels[@]}")" --collective none --calls 4 --rounds 1 && tally kernels
}

# The fastest round of each, since they must be compared at one clock: within 100 ms, a large GEMM
# slows by a sixth, in either program. The ratio of the medians stands beside it.
check_solo() {
  local kernel calls=16 name
  echo "the harness's solo time over a bare library loop's (target: within 2%)"
  for kernel in bn-bwd:64x256x56x56:{nhwc,nchw}:fp16 bn-bwd:192x4x112x112:nhwc:fp16:relu gemm:4096x4096x4096:fp16; do
    name=solo-${kernel//:/-}
    sweep "$name" -g 1 --compute "$kernel" --collective none --calls "$calls" --rounds 20 --check off || return
    in_time overlap-bench-bare-cuda "$kernel" "$calls" --benchmark_repetitions=100 --benchmark_format=json >"$name/bare.json" || return
    {
      awk -F, 'NR > 1 { print $4 }' "$name/samples.csv" | least_and_median
      awk '/"run_type"/ { timed = /iteration/ } timed && /"real_time"/ { print $2 + 0 }' "$name/bare.json" | least_and_median
    } | xargs | awk -v kernel="$kernel" -v calls="$calls" 'NF != 4 { exit 1 } { ratio = $1 / $3
      printf "%-38s %.3f (%.1f / %.1f us a call), medians %.3f%s\n", kernel, ratio, $1 / calls, $3 / calls, $2 / $4,
        (ratio < 0.98 || ratio > 1.02) ? "  misses the target" : "" }' || return
  done
}

check_loads() {
  sweep loads -g 1 --compute bn-bwd:64x256x56x56:nhwc:fp16,gemm:4096x4096x4096:fp16 --collective none \
    --load sm:1,sm:16,pcie:h2d,pcie:d2h,pcie:both,cpu:2 --size 16M --calls 16 --rounds 10 || return
  paste <(column loads load) <(column loads load_achieved) <(column loads load_unit) |
    awk '$2 > 0 { delivered++ } !seen[$1]++ { printf "%s%s %.1f %s", (NR > 1 ? ", " : "achieved: "), $1, $2, $3 }
      END { exit delivered != 12 }'
}

check_sweep() { sweep quick configs/quick.toml && tally quick; }

check_sanitizer() {
  if ! command -v compute-sanitizer >/dev/null; then
    echo "compute-sanitizer is not installed"
    return "$skipped"
  fi
  in_time compute-sanitizer --target-processes all --error-exitcode 9 --leak-check full \
    overlap-bench run --backend cuda -g 1 -o sanitizer --collective none --calls 2 --rounds 1 \
    --compute bn-bwd:8x8x14x14:nhwc:fp16:relu,bn-bwd:8x8x14x14:nchw:fp32,gemm:64x128x256:bf16 \
    --load none,sm:2,pcie:both >sanitizer.txt
  local status=$?
  if grep -q 'Device not supported' sanitizer.txt; then
    echo "compute-sanitizer does not support this device"
    return "$skipped"
  fi
  grep 'ERROR SUMMARY' sanitizer.txt | tr -d = | sort -u
  ((status == 0)) && tally sanitizer
}

every_collective=(--collective "all-reduce,all-gather,reduce-scatter,all-to-all" --dtype "fp32,fp16,bf16"
  --compute bn-bwd:8x64x14x14:nhwc:fp16 --calls 4)

check_nccl() {
  if ((gpus < 2)); then
    echo "NCCL needs two GPUs"
    return "$skipped"
  fi
  sweep nccl "${every_collective[@]}" --size 64K,16M --total 16M --rounds 2 && tally nccl &&
    sweep batch-norm-nccl configs/batch-norm-nccl.toml --budget 1s && tally batch-norm-nccl
}

# NCCL accepts two ranks on one GPU if they pose as two hosts. Its real kernels then run, over
# loopback sockets, while the processes take turns on the GPU: the sums count, and the times do not.
check_nccl_one_gpu() {
  if ((gpus > 1)) || ! mpirun --version 2>/dev/null | grep -Eq 'Open ?(MPI|RTE)'; then
    echo "this is for a box with one GPU and Open MPI"
    return "$skipped"
  fi
  # shellcheck disable=SC2016  # each rank expands its own number
  local as_hosts=(env NCCL_SOCKET_IFNAME=lo NCCL_IB_DISABLE=1 NCCL_NET=Socket
    mpirun -n 2 --oversubscribe --bind-to none --allow-run-as-root
    bash -c 'NCCL_HOSTID=rank$OMPI_COMM_WORLD_RANK exec overlap-bench "$@" --backend cuda --timeout 40s' rank)
  in_time "${as_hosts[@]}" run "${every_collective[@]}" --size 384K,1M --total 2M --rounds 1 -o nccl-one-gpu \
    </dev/null >nccl-one-gpu.txt && tally nccl-one-gpu
}
