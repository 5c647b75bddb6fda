"""Sample profiles of the usual shapes, beside llvm-profdata and LLVM's library."""

import os
from collections.abc import Iterator
from pathlib import Path

import synthetic
from frame import Job, run

SIZES = {"tiny": 8, "usual": 3_000, "10x": 30_000}
LAYOUT = "--convert-sample-profile-layout="
INDEXES = {
    "strings, list": [],
    "strings, hash": ["--sample-profile-format-version=104"],
    "MD5, list": ["--use-md5"],
    "MD5, hash": ["--use-md5", "--sample-profile-format-version=104"],
    "MD5, Eytzinger": ["--use-md5", "--md5-indexed-tables"],
}


def beside_profdata(name: str, size: str, arguments: str) -> Job:
    command, *rest = arguments.split()
    words = [command, "--sample", *rest, "-o", "out"]
    return Job(name, size, ["profseal", *words], ["llvm-profdata-22", *words])


def beside_library(name: str, size: str, *call: str) -> Job:
    return Job(name, size, ["time_call", "sample", *call], ["./llvm_call", *call], times_itself=True)


def prepare(path: str, functions: int, flavour: str, host: int = 0) -> None:
    synthetic.write(f"{path}.txt", functions, flavour, host)
    run("profseal", "merge", f"{path}.txt", "-o", path)


def conversions(size: str, path: str) -> Iterator[Job]:
    yield beside_profdata("`merge` from text", size, f"merge {path}.txt")
    for command in ["merge", "merge --text", "merge --compress-all-sections", "show", "show --show-format=json"]:
        yield beside_profdata(f"`{command}`", size, f"{command} {path}")
    yield Job("`check`", size, ["profseal", "check", path])


def nested(size: str, functions: int) -> Iterator[Job]:
    hosts = [f"host{host}" for host in range(1, 5)]
    for host, path in enumerate(["nested", *hosts]):
        prepare(path, functions, "nested", host)
    yield from conversions(size, "nested")
    names = [synthetic.name(number) for number in range(functions)]
    Path("renames").write_text("".join(f"{name} {name}2\n" for name in names[::2]))
    options = {
        "`merge` of 4 hosts": "merge " + " ".join(hosts),
        "`merge --function`": "merge nested --function=[0-4]Ev$",
        "`merge -r`": "merge nested -r renames",
        "`merge`, flat": f"merge nested {LAYOUT}flat",
        "`merge --output-size-limit`": f"merge nested --output-size-limit={Path('nested').stat().st_size * 3 // 4}",
        "`show --function`": f"show nested --function={names[1]}",
        "`show --detailed-summary`": "show nested --detailed-summary",
        "`show --hot-func-list`": "show nested --hot-func-list",
        "`overlap`": "overlap host1 host2",
    }
    yield from (beside_profdata(name, size, arguments) for name, arguments in options.items())
    Path("names").write_text("\n".join(names[:100]))
    yield Job("`lookup -o`", size, ["profseal", "lookup", "nested", "--names", "names", "-o", "out"])
    yield Job("`report`", size, ["profseal", "report", "nested", "-o", "out"])
    for path, suffix in (("same", "Ev"), ("changed", "Ei")):
        stubs = (f".type {symbol}, @function\n{symbol}: ret\n" for symbol in (name[:-2] + suffix for name in names))
        Path("stubs.s").write_text("".join(stubs))
        run("clang-22", "-shared", "-nostdlib", "stubs.s", "-o", path)
    yield Job("`check --binary`", size, ["profseal", "check", "nested", "--binary", "same"])
    yield Job("`merge --rename-for`", size, ["profseal", "merge", "nested", "--rename-for", "changed", "-o", "out"])
    yield beside_library("`Profile::read`", size, "read", "nested")
    yield beside_library("`Profile::write`", size, "write", "nested")
    yield beside_library("`Merger`, 4 hosts", size, "merge", *hosts)
    yield Job("`inspect::check`", size, ["time_call", "sample", "check", "nested"], times_itself=True)


def contexts(size: str, functions: int) -> Iterator[Job]:
    size += ", contexts"
    prepare("contexts", 3 * functions, "contexts")
    yield from conversions(size, "contexts")
    yield beside_profdata("`merge`, nest", size, f"merge contexts {LAYOUT}nest")
    yield beside_profdata("`merge --sample-merge-cold-context`", size, "merge contexts --sample-merge-cold-context")


def indexes(size: str, functions: int) -> Iterator[Job]:
    """Ten names are asked for each that is there. LLVM reads only the list, so that is its side of every row."""
    synthetic.write("flat.txt", functions, "flat")
    present = [synthetic.name(number) for number in range(0, functions, max(functions // 100, 1))]
    Path("names").write_text("".join(f"{name}{miss or ''}\n" for name in present for miss in range(10)))
    for index, options in INDEXES.items():
        run("profseal", "merge", "flat.txt", *options, "-o", "indexed")
        run("profseal", "merge", "indexed", "-o", "listed")
        ours, peer = (["load-module", path, "names", str(len(present))] for path in ("indexed", "listed"))
        described = f"{size}, {index}, {Path('indexed').stat().st_size / 1e6:.1f} MB"
        yield Job("`load_module`", described, ["time_call", "sample", *ours], ["./llvm_call", *peer], times_itself=True)


def production() -> Iterator[Job]:
    """The smallest, the median and the largest of the real profiles, if PROFSEAL_DATA has them."""
    folder = Path(os.environ.get("PROFSEAL_DATA", "/nonexistent"))
    paths = sorted(folder.glob("sample/android/*.afdo"), key=lambda path: path.stat().st_size)
    for path in paths[:1] + paths[len(paths) // 2 :][:1] + paths[-1:]:
        run("profseal", "merge", path, "-o", "real")
        run("profseal", "merge", "--text", path, "-o", "real.txt")
        yield from conversions(f"real, {Path('real').stat().st_size / 1e3:,.0f} kB", "real")


def jobs() -> Iterator[Job]:
    flags = run("llvm-config-22", "--cxxflags", "--ldflags", "--libs").split()
    run("c++", "-O2", Path(__file__).with_name("llvm_call.cpp"), "-o", "llvm_call", *flags)
    for size, functions in SIZES.items():
        yield from nested(size, functions)
        yield from contexts(size, functions)
        yield from indexes(size, 10 * functions)
    yield from production()
