#!/usr/bin/env bash
#SBATCH --job-name=overlap-bench
#SBATCH --nodes=1
#SBATCH --ntasks=1
#SBATCH --gpus-per-node=8
#SBATCH --cpus-per-task=32
#SBATCH --exclusive
#SBATCH --time=00:30:00
#
# Usage: sbatch slurm-job.sh                 Records a baseline, in results/slurm-JOB.
#        sbatch slurm-job.sh BASELINE...     Fails if the node is slower than those folders.
set -euo pipefail

result=results/slurm-$SLURM_JOB_ID
# No srun: a gate starts its own ranks, one for each GPU, and starts them several times.
run=(overlap-bench run configs/ci.toml --launches auto -o "$result")
[[ ! -e $result/manifest.json ]] || run+=(--resume) # the job was requeued

if (($# == 0)); then
  "${run[@]}"
else
  "${run[@]}" --format junit --baseline "$@" >"slurm-$SLURM_JOB_ID.xml"
fi
