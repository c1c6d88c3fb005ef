#!/bin/bash
# Analyses recordings or traces on several ranks; the arguments are those of `headroom analyze`:
#   sbatch --ntasks=8 --dependency=afterany:1234 analyze.sbatch runs/8x4 runs/16x4 -o results.h5
#SBATCH --job-name=headroom-analyze
#SBATCH --ntasks=2
#SBATCH --time=00:20:00
set -eu

srun --mpi=pmix --kill-on-bad-exit headroom analyze "$@"
