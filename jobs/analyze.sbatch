#!/bin/bash
# Analyses recordings or traces on several ranks; the arguments are those of `headroom analyze`:
#   sbatch --ntasks=8 --dependency=afterany:1234 analyze.sbatch runs/8x4 runs/16x4 -o results.h5
#SBATCH --job-name=headroom-analyze
#SBATCH --ntasks=2
#SBATCH --time=00:20:00
set -eu

# How srun starts an MPI: pmix for Open MPI, pmi2 for Intel MPI and MPICH, cray_shasta for Cray's.
headroom_mpi=${HEADROOM_MPI_TYPE:-pmix}
export SLURM_EXPORT_ENV=ALL SRUN_EXPORT_ENV=ALL  # or srun inherits sbatch's --export, and drops variables

srun --mpi="$headroom_mpi" --kill-on-bad-exit headroom analyze "$@"
