#!/bin/bash
# A strong-scaling sweep in one allocation: 1, 2, 4, ... ranks, and last all of them.
#   sbatch --ntasks=64 scaling.sbatch sweep ./solver input.dat
# `headroom submit` gives each run a job of its own instead, so that no node stands idle.
#SBATCH --job-name=headroom-scaling
#SBATCH --ntasks=2
#SBATCH --threads-per-core=1
#SBATCH --exclusive
#SBATCH --time=02:00:00
#SBATCH --no-requeue
set -eu

# How srun starts an MPI: pmix for Open MPI, pmi2 for Intel MPI and MPICH, cray_shasta for Cray's.
program_mpi=${SLURM_MPI_TYPE:-pmix}
headroom_mpi=${HEADROOM_MPI_TYPE:-pmix}
export SLURM_EXPORT_ENV=ALL SRUN_EXPORT_ENV=ALL  # or srun inherits sbatch's --export, and drops variables

study=${1:?expected a new folder, then the program and its arguments}
shift
mkdir "$study"

export OMP_NUM_THREADS=${SLURM_CPUS_PER_TASK:-1} OMP_PLACES=cores OMP_PROC_BIND=close
runs=()
for ((doubled = 1; doubled < 2 * SLURM_NTASKS; doubled *= 2)); do
  ranks=$((doubled < SLURM_NTASKS ? doubled : SLURM_NTASKS))
  name=${ranks}x$OMP_NUM_THREADS
  if srun --mpi="$program_mpi" --ntasks="$ranks" --nodes="1-$SLURM_JOB_NUM_NODES" --distribution=pack \
    --cpus-per-task="$OMP_NUM_THREADS" --cpu-bind=threads --kill-on-bad-exit \
    headroom record -o "$study/$name" -- "$@"; then
    runs+=("$name=$study/$name")
  else
    runs+=(--failed "$name=failed with status $?")
  fi
done
srun --mpi="$headroom_mpi" --kill-on-bad-exit headroom analyze "${runs[@]}" \
  --predict $((2 * SLURM_NTASKS * OMP_NUM_THREADS)) -o "$study/results.h5"
