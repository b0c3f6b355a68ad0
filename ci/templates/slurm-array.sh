#!/usr/bin/env bash
# One campaign split over a Slurm job array. Each task fuzzes one shard into OUT/shard-I, on a file
# system that the nodes share. The arguments after OUT go to `phidiff fuzz`:
#
#   job=$(sbatch --parsable --array=0-15 slurm-array.sh runs --backend llvm --seed 1 --time 50m)
#   sbatch --dependency=afterany:$job --wrap 'phidiff merge runs/shard-* --out runs/all'
#
# All tasks need the same --seed, here or in phidiff.toml; a new seed gives new cases.
#
# The array must count from 0 without gaps. A task that is requeued or submitted again resumes; to
# submit only some tasks again, set SHARDS to the size of the whole array.
#SBATCH --job-name=phidiff
#SBATCH --array=0-3
#SBATCH --cpus-per-task=1
#SBATCH --time=01:00:00
#SBATCH --requeue
#SBATCH --signal=B:TERM@60
set -euo pipefail

out=${1:?usage: sbatch slurm-array.sh OUT [phidiff fuzz arguments]}
shift
# With `exec`, Slurm's signal reaches phidiff, which ends with a summary. Slurm shows a shard that
# has findings as failed with status 1.
exec "${PHIDIFF:-phidiff}" fuzz "$@" \
  --shard "$SLURM_ARRAY_TASK_ID/${SHARDS:-$SLURM_ARRAY_TASK_COUNT}" \
  --jobs "${SLURM_CPUS_PER_TASK:-1}" \
  --out "$out/shard-$SLURM_ARRAY_TASK_ID"
