"""Time every command and the main library calls beside their peers, and print Markdown tables."""

import argparse
import contextlib
import importlib
import os
import re
import tempfile
from pathlib import Path

from frame import ROOT, Cost, Job, measure, run

AREAS = ["sample", "sample_shapes", "propeller", "plan", "harness"]
COLUMNS = ["Job", "Input", "profseal", "Memory", "Peer", "Peer's memory", "Speed"]


def cells(cost: Cost) -> list[str]:
    milliseconds = cost.seconds * 1e3
    return [f"{milliseconds:,.{1 if milliseconds < 100 else 0}f} ms", f"{cost.megabytes:,.0f} MB"]


def row(job: Job) -> list[str]:
    ours = measure(job.ours, job.times_itself)
    if job.peer is None:
        return [job.name, job.input, *cells(ours), "", "", ""]
    peer = measure(job.peer, job.times_itself)
    return [job.name, job.input, *cells(ours), *cells(peer), f"{peer.seconds / ours.seconds:.1f}x"]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 benches/breadth", description=__doc__)
    parser.add_argument("areas", nargs="*", metavar="AREA", help=f"default: {' '.join(AREAS)}")
    parser.add_argument("--only", default="", metavar="REGEX", help="the rows whose 'JOB, INPUT' matches")
    parser.add_argument("--built", type=Path, metavar="DIR", help="a folder with profseal, in place of a release build")
    arguments = parser.parse_args()
    if unknown := set(arguments.areas) - set(AREAS):
        parser.error(f"no such area: {', '.join(unknown)}")
    if not arguments.built:
        run("cargo", "build", "--release", "--bins", "--examples", "--manifest-path", ROOT / "Cargo.toml")
    built = (arguments.built or ROOT / "target/release").resolve()
    os.environ["PATH"] = os.pathsep.join([str(built), str(built / "examples"), os.environ["PATH"]])

    for area in arguments.areas or AREAS:
        print(f"\n## {area}\n\n| {' | '.join(COLUMNS)} |\n{'|---' * len(COLUMNS)}|")
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            for job in importlib.import_module(area).jobs():
                if re.search(arguments.only, f"{job.name}, {job.input}"):
                    print(f"| {' | '.join(row(job))} |", flush=True)


main()
