#!/usr/bin/env python3
"""Time profseal beside LLVM on your own profiles, as whole processes, and print Markdown tables."""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PROFSEAL = str(ROOT / "target/release/profseal")
LOAD_MODULE = str(ROOT / "target/release/examples/load_module")
INDEXES = {"list": "--extbinary", "hash": "--sample-profile-format-version=104", "Eytzinger": "--md5-indexed-tables"}
EXT_MAGIC = b"\x84\xe4\xd0\xb1"


def run(command: list[str]) -> None:
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)


def seconds(command: list[str], output: Path) -> float:
    output.unlink(missing_ok=True)
    start = time.perf_counter()
    run(command)
    return time.perf_counter() - start


def megabytes(command: list[str], output: Path) -> float:
    """Peak resident memory. A child of this interpreter would inherit its peak, so GNU time starts it."""
    report = output.with_name("memory")
    run(["/usr/bin/time", "-f", "%M", "-o", str(report), *command])
    return int(report.read_text()) * 1024 / 1e6


def compare(label: str, arguments: list[str], profdata: str, output: Path, runs: int) -> None:
    commands = [[tool, arguments[0], "--sample", *arguments[1:], "-o", str(output)] for tool in (profdata, PROFSEAL)]
    memory, sizes = zip(*((megabytes(command, output), output.stat().st_size) for command in commands))
    times = [[seconds(command, output) for command in commands] for _ in range(runs)]
    theirs, ours = (statistics.median(column) for column in zip(*times))
    if "--compress-all-sections" in arguments:
        label += f", {sizes[1] / sizes[0] - 1:+.1%} in size"
    print(
        f"| {label} | {theirs * 1e3:,.0f} ms | {ours * 1e3:,.1f} ms | {theirs / ours:.0f}x "
        f"| {memory[0]:,.0f} MB | {memory[1]:,.0f} MB |",
        flush=True,
    )


def top_level_names(profile: Path) -> list[str]:
    with subprocess.Popen([PROFSEAL, "merge", "--text", str(profile)], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as text:
        assert text.stdout is not None
        return [line.rsplit(b":", 2)[0].decode() for line in text.stdout if line[:1] not in b" #"]


def conversions(profile: Path, profdata: str, folder: Path, runs: int) -> None:
    with profile.open("rb") as file:
        is_ext = file.read(len(EXT_MAGIC)) == EXT_MAGIC
    ext = str(profile if is_ext else folder / "input")
    jobs = [
        ("ExtBinary to ExtBinary", ["merge", ext]),
        ("to text", ["merge", "--text", ext]),
        ("to compressed", ["merge", "--compress-all-sections", ext]),
        ("`show`", ["show", ext]),
        ("`show --function`", ["show", f"--function={top_level_names(profile)[0]}", ext]),
    ]
    if not is_ext:
        run([profdata, "merge", "--sample", str(profile), "-o", ext])
        jobs.insert(0, ("text to ExtBinary", ["merge", str(profile)]))
    for job, arguments in jobs:
        compare(f"{profile.name}: {job}", arguments, profdata, folder / "output", runs)


def options(profile: Path, other: Path, profdata: str, folder: Path, runs: int) -> None:
    """Times each option that does work of its own. `other` is a profile of the same program."""
    names, renames = top_level_names(profile), folder / "renames"
    renames.write_text("".join(f"{name} {name}_new\n" for name in names[::2] if " " not in name))
    layout = "--convert-sample-profile-layout="
    jobs = ["merge --function=[0-4]E?v?$", "merge --no-function=^_ZN[3-5]", f"merge -r {renames}", f"merge {layout}flat"]
    jobs += [f"merge --output-size-limit={profile.stat().st_size * 3 // 4}", "merge --sample-trim-cold-context"]
    if names[0].startswith("["):
        jobs += ["merge --sample-merge-cold-context --profile-summary-cutoff-cold=900000", f"merge {layout}nest"]
        jobs += [f"merge {layout}nest --generate-merged-base-profiles"]
    jobs += ["show --show-format=json", "show --detailed-summary", "show --hot-func-list"]
    jobs += [f"overlap {other}", f"overlap --value-cutoff=0 {other}", f"overlap --function=Arena {other}"]
    for job in jobs:
        label = job.replace(str(renames), "FILE").replace(f" {other}", "")
        compare(f"{profile.name}: `{label}`", [*job.split(), str(profile)], profdata, folder / "output", runs)


def load(program: str, profile: Path, names: Path) -> dict[str, float]:
    results = [json.loads(subprocess.check_output([program, profile, names])) for _ in range(21)]
    return {key: statistics.median(result[key] for result in results) for key in results[0]}


def lookups(profile: Path, llvm_load: str, folder: Path) -> None:
    everything, names = top_level_names(profile), folder / "names"
    present = everything[:: max(len(everything) // 100, 1)][:100]
    names.write_text("".join(f"{name}\n" + "".join(f"{name}{miss}\n" for miss in range(9)) for name in present))
    print("\n| Names, index | File | LLVM (list) | profseal | Speed | LLVM heap | profseal heap |\n" + "|---" * 7 + "|")
    for naming, hashing in (("Strings", []), ("MD5", ["--use-md5"])):
        files = {index: folder / index for index in INDEXES if hashing or index != "Eytzinger"}
        for index, file in files.items():
            run([PROFSEAL, "merge", *hashing, INDEXES[index], str(profile), "-o", str(file)])
        theirs = load(llvm_load, files["list"], names)
        for index, file in files.items():
            ours = load(LOAD_MODULE, file, names)
            assert (ours["found"], ours["total_samples"]) == (theirs["found"], theirs["total_samples"])
            print(
                f"| {naming}, {index} | {file.stat().st_size / 1e6:.1f} MB | {theirs['micros'] / 1e3:.0f} ms "
                f"| {ours['micros'] / 1e3:.2f} ms | {theirs['micros'] / ours['micros']:.0f}x "
                f"| {theirs['heap_bytes'] / 1e6:.1f} MB | {ours['heap_bytes'] / 1e6:.1f} MB |"
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("profiles", nargs="*", type=Path, help="each is converted and shown")
    parser.add_argument("--merge", nargs="+", action="append", default=[], metavar="FILE", help="profiles to add up")
    parser.add_argument("--options", nargs=2, type=Path, action="append", default=[], metavar="FILE", help="two like profiles")
    parser.add_argument("--lookup", type=Path, metavar="FILE", help="a profile to load 100 functions from")
    parser.add_argument("--llvm-load", metavar="PROGRAM", help="examples/load_module.rs, written with LLVM's reader")
    parser.add_argument("--llvm-profdata", default="llvm-profdata-22", metavar="PROGRAM")
    parser.add_argument("--runs", type=int, default=3, help="the median of this many is reported")
    arguments = parser.parse_args()
    if bool(arguments.lookup) != bool(arguments.llvm_load):
        parser.error("--lookup and --llvm-load go together")

    subprocess.run(["cargo", "build", "--quiet", "--release", "--bins", "--examples"], cwd=ROOT, check=True)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        print("| Job | LLVM | profseal | Speed | LLVM memory | profseal memory |\n" + "|---" * 6 + "|")
        for profile in arguments.profiles:
            conversions(profile, arguments.llvm_profdata, folder, arguments.runs)
        for profile, other in arguments.options:
            options(profile, other, arguments.llvm_profdata, folder, arguments.runs)
        for inputs in arguments.merge:
            compare(f"Merge {len(inputs):,} inputs", ["merge", *inputs], arguments.llvm_profdata, folder / "output", arguments.runs)
        if arguments.lookup:
            lookups(arguments.lookup, arguments.llvm_load, folder)


if __name__ == "__main__":
    main()
