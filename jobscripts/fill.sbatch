#!/bin/bash
# Compute a configuration's whole grid into the cache, on any number of nodes.
# It saves before the time limit, and requeues itself until it is done.
# `hpcmcmc submit --fill CONFIG` fills in the settings; or copy this file, edit them, and use sbatch.

# --- Settings ---
#SBATCH --job-name=hpcmcmc
#SBATCH --ntasks=128
#SBATCH --time=04:00:00
#SBATCH --signal=USR1@300
#SBATCH --output=hpcmcmc-%j.log
#SBATCH --open-mode=append
#SBATCH --requeue
CONFIG=run.toml
OPTIONS=()         # such as (--set sampler.steps=50000); never --restart, which would recur
HPCMCMC=(hpcmcmc)  # the command, on the PATH or in full
MODULES=()
MPI=               # srun's --mpi: pmi2 for MPICH, pmix for Open MPI, empty for the site's own
MAX_REQUEUES=20
# --- End of settings ---

for name in "${MODULES[@]}"; do module load "$name" || exit 1; done
export OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 MKL_NUM_THREADS=1 NUMBA_NUM_THREADS=1

# hpcmcmc ends the step itself if a rank dies. Slurm's doing so could hide status 75.
srun ${MPI:+"--mpi=$MPI"} --kill-on-bad-exit=0 \
    "${HPCMCMC[@]}" cache fill "$CONFIG" --processes 1 "${OPTIONS[@]}"
status=$?

# Only status 75 means "saved, and can continue". A real failure is never requeued.
if ((status == 75)); then
    if ((${SLURM_RESTART_COUNT:-0} < MAX_REQUEUES)); then
        scontrol requeue "$SLURM_JOB_ID"
    else
        echo "Not finished after $MAX_REQUEUES requeues. Submit the job again to continue." >&2
    fi
fi
exit "$status"
