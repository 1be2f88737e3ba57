"""What the parts of the benchmark share."""

import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from hpcmcmc.errors import InputError
from hpcmcmc.model.engines import network_folder


class Usage(NamedTuple):
    seconds: float
    megabytes: float  # the peak private memory of its largest process, on Linux


def row(work: str, ours: float, unit: str, peer: str = "", theirs: float | None = None) -> dict:
    return {"work": work, "peer": peer, "ours": float(ours), "theirs": theirs, "unit": unit}


def show(rows: list[dict]) -> None:
    """Print them as lines of a Markdown table."""
    for each in rows:
        ours, theirs, unit = each["ours"], each["theirs"], each["unit"]
        compared = "absent | " if each["peer"] else " | "
        if theirs is not None:
            compared = f"{_figure(theirs)} {unit} | {_figure(theirs / ours)}x"
        print(
            f"| {each['work']} | {_figure(ours)} {unit} | {each['peer']} | {compared} |", flush=True
        )


def _figure(value: float) -> str:
    return f"{float(f'{value:.3g}'):,g}"


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def command(*arguments: object, sets: tuple[str, ...] = ()) -> Usage:
    """Run hpcmcmc in a new process."""
    words = [*arguments, *(word for setting in sets for word in ("--set", setting))]
    start, peak = time.perf_counter(), 0
    with subprocess.Popen(
        [sys.executable, "-m", "hpcmcmc", *map(str, words)],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    ) as process:
        while process.poll() is None:
            with suppress(OSError, IndexError):
                children = Path(f"/proc/{process.pid}/task/{process.pid}/children")
                for pid in (process.pid, *children.read_text().split()):
                    status = Path(f"/proc/{pid}/status").read_text()
                    peak = max(peak, int(status.partition("RssAnon:")[2].split()[0]))
            time.sleep(min(0.2, (time.perf_counter() - start) / 500))
    if process.returncode:
        raise RuntimeError(f"Failed: {' '.join(process.args)}")
    return Usage(time.perf_counter() - start, peak / 1000)


def largest_network() -> str:
    """UCLCHEM's where it is installed or downloaded, and otherwise the starter."""
    try:
        network_folder("uclchem")
    except InputError:
        return "starter"
    return "uclchem"
