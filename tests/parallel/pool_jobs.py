"""What the pool tests ask of workers."""

import os
import signal
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from hpcmcmc.errors import InputError


class Unpicklable(Exception):
    def __init__(self, first, second):
        super().__init__(first)


@dataclass
class Job:
    """Does what each task names, and leaves a file in `folder` when it is closed."""

    folder: Path
    label: str = ""
    calls: int = 0

    def __call__(self, task):
        self.calls += 1
        action, argument = task
        return getattr(self, action)(argument)

    def close(self):
        if self.label == "fails to close":
            raise InputError("cannot close")
        (self.folder / f"closed-{self.label}-{os.getpid()}").touch()

    def echo(self, value):
        return value

    def describe(self, _):
        return self.label, self.calls, os.getpid(), os.environ.get("OMP_NUM_THREADS")

    def open_files(self, _):
        return [str(path.resolve()) for path in Path("/proc/self/fd").iterdir()]

    def cpu(self, _):
        return time.process_time()

    def sleep(self, seconds):
        (self.folder / f"sleeping-{os.getpid()}").touch()
        time.sleep(seconds)

    def stick(self, _):
        signal.signal(signal.SIGALRM, signal.SIG_IGN)  # as if in compiled code
        self.sleep(1000)

    def signal(self, number):
        os.kill(os.getpid(), number)
        return "alive"

    def fail(self, how):
        if how == "exit":
            sys.exit(0)
        if how == "vanish":
            os._exit(0)
        raise {"bug": ZeroDivisionError("a bug"), "odd": Unpicklable("odd", 2)}[how]
