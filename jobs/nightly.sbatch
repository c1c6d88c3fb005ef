#!/bin/bash
# Records tonight's build three times, and checks it against the earlier nights:
#   sbatch --wait --ntasks=8 nightly.sbatch nightly ./solver input.dat
# The job's status is the gate's: 0 pass, 1 regression, 2 a run failed, 3 too few nights to tell.
#SBATCH --job-name=headroom-nightly
#SBATCH --ntasks=2
#SBATCH --threads-per-core=1
#SBATCH --exclusive
#SBATCH --time=01:00:00
#SBATCH --no-requeue
set -eu

# How srun starts an MPI: pmix for Open MPI, pmi2 for Intel MPI and MPICH, cray_shasta for Cray's.
program_mpi=${SLURM_MPI_TYPE:-pmix}
headroom_mpi=${HEADROOM_MPI_TYPE:-pmix}
export SLURM_EXPORT_ENV=ALL SRUN_EXPORT_ENV=ALL  # or srun inherits sbatch's --export, and drops variables

nights=${1:?expected the folder of all nights, then the program and its arguments}
shift
tonight=$nights/$(date +%F)-$SLURM_JOB_ID

export OMP_NUM_THREADS=${SLURM_CPUS_PER_TASK:-1} OMP_PLACES=cores OMP_PROC_BIND=close
for repetition in 1 2 3; do
  srun --mpi="$program_mpi" --cpus-per-task="$OMP_NUM_THREADS" --cpu-bind=threads --kill-on-bad-exit \
    headroom record -o "$tonight/run$repetition" --configuration "${SLURM_NTASKS}x$OMP_NUM_THREADS" -- "$@" || exit 2
done
srun --mpi="$headroom_mpi" --kill-on-bad-exit headroom analyze "$tonight"/run[123] -o "$tonight/tonight.h5" || exit 2
headroom check "$tonight/tonight.h5" --history "$nights/history" \
  --junit "$tonight/junit.xml" --markdown "$tonight/summary.md"
