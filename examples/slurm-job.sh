#!/usr/bin/env bash
#SBATCH --job-name=overlap-bench
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=8
#SBATCH --gpus-per-node=8
#SBATCH --cpus-per-task=4
#SBATCH --exclusive
#SBATCH --time=00:30:00
#
# Usage: sbatch slurm-job.sh [BASELINE...]     The job fails if it is slower than those folders.
set -euo pipefail

result=results/slurm-$SLURM_JOB_ID
resume=()
[[ ! -e $result/manifest.json ]] || resume=(--resume)  # the job was requeued

srun --mpi=pmix --kill-on-bad-exit overlap-bench run configs/ci.toml -o "$result" "${resume[@]}"
if (($# > 0)); then
  overlap-bench compare "$@" "$result" --fail-above 10% --format junit >"$result/junit.xml"
fi
