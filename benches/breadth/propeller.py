"""The Propeller commands, on generated C programs. LLVM has no such commands; benches/flow times its algorithms."""

import itertools
import random
import struct
from collections.abc import Callable, Iterator
from pathlib import Path

from frame import Job, run

SIZES = {"tiny": 10, "usual": 1_000, "10x": 10_000}
HUGE = 8_000
CLANG = (
    "clang-22 -w -no-pie -fuse-ld=lld -fbasic-block-address-map -mllvm -emit-bb-hash -mllvm -pgo-analysis-map=br-prob"
).split()
CALLGRIND = "valgrind --tool=callgrind --dump-instr=yes --collect-jumps=yes --callgrind-out-file=app.out".split()
CALLS = ["Profile::read cc.txt", "Binary::open app", "Recording::read perf.data", "Matcher::run cc.txt next"]
STACK_DEPTH = 32
Statement = Callable[[], str]
# From a source of statements to the names and bodies of functions.
Shape = Callable[[Statement], dict[str, str]]


def source(shape: Shape, is_edited: bool) -> str:
    """One statement in five differs between the two versions."""
    draw = random.Random(1)

    def statement() -> str:
        old, new = ("".join(f"s {draw.choice('+-*^|')}= x;" for _ in range(draw.randint(1, 3))) for _ in range(2))
        return "{" + (f"if (x > 40) {{{new}}}" if draw.random() < 0.2 and is_edited else old) + "}"

    functions = shape(statement)
    definitions = "".join(f"void {name}(unsigned x) {{ {body} }}\n" for name, body in functions.items())
    table = f"void (*all[])(unsigned) = {{{', '.join(functions)}}};"
    calls = f"for (int f = 0; f < {len(functions)}; f++) for (int x = 0; x < 50; x++) all[f](x);"
    return f"unsigned s;\n{definitions}{table}\nint main() {{ {calls} }}\n"


def ifs(count: int, statement: Statement) -> str:
    return "".join(f"if (x % {2 + number % 7}) {statement()}" for number in range(count))


def usual(functions: int, padding: str = "") -> Shape:
    return lambda statement: {f"f{padding}{number}": ifs(1 + number % 9, statement) for number in range(functions)}


def nested(statement: Statement) -> dict[str, str]:
    inward = "".join(f"{statement()} if (x < {depth * 50 // HUGE}) goto out{depth};" for depth in range(HUGE // 2))
    return {"f": inward + "".join(f"out{depth}: {statement()}" for depth in reversed(range(HUGE // 2)))}


def switch(statement: Statement) -> dict[str, str]:
    cases = "".join(f"case {number}: {statement()} break;" for number in range(HUGE))
    return {"f": f"for (int n = x; n < {HUGE}; n += 1 + x) switch (n) {{ {cases} }}"}


def alike(statement: Statement) -> dict[str, str]:
    """Every function is renamed, and all have the same blocks."""
    name = "g" if any("if" in statement() for _ in range(99)) else "f"
    return {f"{name}{number}": "if (x & 1) s++; if (x & 2) s++;" for number in range(HUGE)}


SHAPES: dict[str, Shape] = {
    "one long chain of `if`s": lambda statement: {"f": ifs(HUGE, statement)},
    "deep nesting": nested,
    "one wide switch": switch,
    "colliding hashes": alike,
    "long names": usual(200, "x" * 50_000),
}


def build(shape: Shape) -> None:
    """Makes `app`, its recording and its profiles, and the edited `next`."""
    for name in ["app", "next"]:
        Path("app.c").write_text(source(shape, name == "next"))
        run(*CLANG, "app.c", "-o", name)
    run(*CALLGRIND, "./app")
    run(*"profseal propeller generate --binary app --profile app.out --cc-profile cc.txt --ld-profile ld.txt".split())


def write_branch_stacks(samples: int) -> None:
    """As `perf.data` and `perf.txt`. In each stack, functions call others with their first instruction."""
    symbols = (line.split() for line in run("llvm-nm-22", "--defined-only", "app").splitlines())
    entries = [int(address, 16) for address, _, name in symbols if name[0] == "f" and name[1:].isdigit()]
    stacks = [
        [(source, target) for target, source in itertools.pairwise((entries * 4)[start:][: STACK_DEPTH + 1])]
        for start in range(min(len(entries), 1000))
    ]
    lines = [" ".join(f"{source:#x}/{target:#x}/P/-/-/0" for source, target in stack) + "\n" for stack in stacks]
    Path("perf.txt").write_text("".join(lines) * (samples // len(stacks)))

    def record(kind: int, *words: int) -> bytes:
        return struct.pack(f"<IHH{len(words)}Q", kind, 0, 8 + 8 * len(words), *words)

    attributes, sample, size, branch_stack, any_branch = 64, 9, 80 << 32, 1 << 11, 8
    head = b"PERFILE2" + struct.pack("<Q", 16) + record(attributes, size, 0, 1, branch_stack, *[0] * 5, any_branch)
    records = [record(sample, len(stack), *(word for ends in stack for word in (*ends, 0))) for stack in stacks]
    Path("perf.data").write_bytes(head + b"".join(records) * (samples // len(stacks)))


def generate(*recordings: str) -> list[str]:
    return [*"profseal propeller generate --binary app --cc-profile out --profile".split(), *recordings]


def common_jobs(label: str) -> Iterator[Job]:
    match = "profseal propeller match cc.txt --binary next --cc-profile out --ld-profile order".split()
    yield Job("`propeller generate`, callgrind", label, generate("app.out"))
    yield Job("`propeller match`", label, [*match, "--old-ld-profile", "ld.txt"])
    yield Job("`propeller match --old-binary`", label, [*match, "--old-binary", "app"])
    yield Job("`check --binary`, clusters", label, "profseal check cc.txt ld.txt --binary app".split())


def jobs() -> Iterator[Job]:
    for size, functions in SIZES.items():
        build(usual(functions))
        write_branch_stacks(20 * functions)
        yield from common_jobs(size)
        yield Job("`propeller generate`, perf.data", size, generate("perf.data"))
        yield Job("`propeller generate`, perf script", size, generate("perf.txt"))
        yield Job("`propeller convert`", size, "profseal propeller convert cc.txt -o out".split())
        yield Job("`report`, clusters", size, "profseal report cc.txt --binary next -o out".split())
        for call, *files in map(str.split, CALLS):
            yield Job(f"`{call}`", size, ["time_call", "propeller", call, *files], times_itself=True)
        if size == "usual":
            yield Job("`propeller generate`, callgrind", "100 inputs", generate(*["app.out"] * 100))
    for label, shape in SHAPES.items():
        build(shape)
        yield from common_jobs(label)
