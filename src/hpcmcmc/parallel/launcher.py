"""What started this process: an MPI launcher, srun, or neither."""

import atexit
import os
import subprocess

# An MPI launcher inside a Slurm job knows better than Slurm, so it comes first.
_MPI_SIZES = ("OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "MV2_COMM_WORLD_SIZE")
_WATCH = 'trap "" USR1 TERM INT; read -r _ || exec scancel --quiet --signal=KILL "$0"'


def _srun_tasks() -> int:
    # A command typed into the shell of `srun --pty` runs once, whatever the step's size.
    return 1 if "SLURM_PTY_PORT" in os.environ else int(os.environ.get("SLURM_STEP_NUM_TASKS", 1))


def launched_tasks() -> int:
    """How many copies of this command a launcher has started; 1 without a launcher."""
    return next((int(os.environ[n]) for n in _MPI_SIZES if n in os.environ), _srun_tasks())


def slurm_step() -> str | None:
    """JOB.STEP, if srun started this process as one of several ranks."""
    job, step = os.environ.get("SLURM_JOB_ID"), os.environ.get("SLURM_STEP_ID")
    return f"{job}.{step}" if job and step and _srun_tasks() == launched_tasks() > 1 else None


def end_step_on_death() -> None:
    """srun, unlike mpiexec, leaves the other ranks waiting for ever when one is killed.

    So a shell waits for this rank's last word, and ends the step if the pipe closes without it.
    """
    if step := slurm_step():
        watcher = subprocess.Popen(
            ["sh", "-c", _WATCH, step], stdin=subprocess.PIPE, start_new_session=True
        )
        atexit.register(watcher.communicate, b"\n")
