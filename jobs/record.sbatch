#!/bin/bash
# Records one run:
#   sbatch --ntasks=8 --cpus-per-task=4 record.sbatch runs/8x4 ./solver input.dat
#SBATCH --job-name=headroom-record
#SBATCH --ntasks=2
#SBATCH --threads-per-core=1
#SBATCH --exclusive
#SBATCH --time=00:30:00
#SBATCH --no-requeue
set -eu

# How srun starts an MPI: pmix for Open MPI, pmi2 for Intel MPI and MPICH, cray_shasta for Cray's.
program_mpi=${SLURM_MPI_TYPE:-pmix}
export SLURM_EXPORT_ENV=ALL SRUN_EXPORT_ENV=ALL  # or srun inherits sbatch's --export, and drops variables

recording=${1:?expected a new folder, then the program and its arguments}
shift

export OMP_NUM_THREADS=${SLURM_CPUS_PER_TASK:-1} OMP_PLACES=cores OMP_PROC_BIND=close
srun --mpi="$program_mpi" --cpus-per-task="$OMP_NUM_THREADS" --cpu-bind=threads --kill-on-bad-exit \
  headroom record -o "$recording" -- "$@"
