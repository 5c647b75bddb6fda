"""What a job is, and how it is timed."""

import statistics
import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
Command = Sequence[str | Path]
# A command is run again until it has taken this long in all, or this many times.
ENOUGH_SECONDS, ENOUGH_RUNS = 0.3, 21


@dataclass(frozen=True)
class Job:
    """One row. Its commands run in the current folder, and a file named `out` is removed before each run."""

    name: str
    input: str
    ours: Command
    peer: Command | None = None
    # Whether the commands print the seconds that their one library call took.
    times_itself: bool = False


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float


def run(*command: str | Path) -> str:
    """Runs a step of preparation, and returns what it printed."""
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode:
        raise SystemExit(f"{' '.join(map(str, command))[:500]} failed:\n{done.stderr[-2000:]}")
    return done.stdout


def once(command: Command, times_itself: bool) -> float:
    Path("out").unlink(missing_ok=True)
    if times_itself:
        return float(run(*command))
    start = time.perf_counter()
    status = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=False).returncode
    seconds = time.perf_counter() - start
    if status:
        run(*command)
    return seconds


def measure(command: Command, times_itself: bool) -> Cost:
    # A child of this interpreter would inherit its peak memory, so GNU time starts the first run.
    times = [once(["/usr/bin/time", "-f", "%M", "-o", "peak", *command], times_itself)]
    if times[0] < ENOUGH_SECONDS * 3:
        times, start = [], time.perf_counter()
        while len(times) < 3 or (len(times) < ENOUGH_RUNS and time.perf_counter() - start < ENOUGH_SECONDS):
            times.append(once(command, times_itself))
    return Cost(statistics.median(times), int(Path("peak").read_text()) * 1024 / 1e6)
