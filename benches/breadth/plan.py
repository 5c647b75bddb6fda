"""The commands and calls on plans. The peer of `plan emit` is clang on the same function in C."""

import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

from frame import ROOT, Job, run

SIZES = {"tiny": 10, "usual": 1_000, "10x": 10_000}
ARGUMENTS = ["--", "rand:64:1:0:1000", "3"]
STATE = "(a: i64, i: i64)"
CLANG = ["clang-22", "-O2", "-c", "-o", "out"]


def function(blocks: str, last: int) -> str:
    return f"fn f(xs: [i64], x: i64) -> i64 {{\nstart: tail b0(x, 0)\n{blocks}b{last}{STATE}: ret a\n}}\n"


def row(count: int, piece: Callable[[int], str]) -> str:
    return function("".join(map(piece, range(count))), count)


def loops(blocks: int) -> str:
    """One loop after another, each with a diamond."""
    return row(
        blocks // 5,
        lambda n: f"""b{n}{STATE}: size = len xs; c = lt i, size; br c, body{n}(a, i), b{n + 1}(a, 0)
body{n}{STATE}: v = get xs, i; a = xor a, v; c = lt a, {n}; br c, left{n}(a, i), right{n}(a, i)
left{n}{STATE}: a = add a, x; tail next{n}(a, i)
right{n}{STATE}: a = mul a, {n + 3}; set xs, i, a; tail next{n}(a, i)
next{n}{STATE}: i = add i, 1; tail b{n}(a, i)
""",
    )


def loops_in_c(blocks: int) -> str:
    body = "".join(
        f"for (long i = 0; i < size; i++) {{ a ^= xs[i]; if ((long)a < {n}) a += x; else xs[i] = a *= {n + 3}; }}\n"
        for n in range(blocks // 5)
    )
    return f"long f(long *xs, long size, long x) {{\nunsigned long a = x;\n{body}return a;\n}}\n"


def nested_loops(blocks: int) -> str:
    depth = blocks // 2

    def level(n: int) -> str:
        inner, outer = f"b{n + 1}" if n + 1 < depth else f"t{n}", f"t{n - 1}" if n else f"b{depth}"
        return f"""b{n}{STATE}: a = mul a, 7; a = add a, {n}; tail {inner}(a, i)
t{n}{STATE}: i = add i, 1; c = eq i, a; br c, b{n}(a, i), {outer}(a, i)
"""

    return row(depth, level)


def one_join(blocks: int) -> str:
    return row(blocks, lambda n: f"b{n}{STATE}: a = mul a, 77; c = eq a, {n}; br c, b{blocks}(a, i), b{n + 1}(a, i)\n")


def many_callers(blocks: int) -> str:
    count = blocks // 2
    callers = row(count, lambda n: f"b{n}{STATE}: a = call g(xs, a); br true, b{count}(a, i), b{n + 1}(a, i)\n")
    callee = row(count, lambda n: f"b{n}{STATE}: a = mul a, a; a = add a, x; tail b{n + 1}(a, i)\n")
    return callers + callee.replace("fn f", "fn g")


def many_functions(blocks: int) -> str:
    one = function(f"b0{STATE}: a = mul a, a; c = lt a, x; br c, b0(x, i), b1(a, i)\n", 1)
    return "".join(one.replace("fn f", f"fn f{n}") for n in range(blocks // 3))


def long_names(blocks: int) -> str:
    return loops(blocks).replace("next", "n" * 1000)


def commands(size: str, blocks: int) -> Iterator[Job]:
    label = f"{size}, {blocks:,} blocks"
    Path("a.plan").write_text(loops(blocks))
    Path("a.c").write_text(loops_in_c(blocks))
    Path("edited.plan").write_text(loops(blocks).replace("a = mul a, 4;", "a = neg a;"))
    run("profseal", "plan", "profile", "a.plan", "-o", "a.profile", *ARGUMENTS)
    yield Job("`check`", f"plan, {label}", ["profseal", "check", "a.plan"])
    yield Job("`report`", f"weighted profile, {label}", ["profseal", "report", "a.profile", "-o", "out"])
    # At the largest size, clang takes minutes.
    peer = [*CLANG, "a.c"] if size != "10x" else None
    yield Job("`plan emit`", label, ["profseal", "plan", "emit", "a.plan", "-o", "out"], peer)
    for name, words in {
        "fmt": ["a.plan"],
        "run": ["a.plan", *ARGUMENTS],
        "run --policy 2.0": ["a.plan", *ARGUMENTS],
        "profile": ["a.plan", "-o", "out", *ARGUMENTS],
        "verify": ["a.profile", "a.plan", *ARGUMENTS],
        "joins": ["a.plan"],
        "emit --policy 1.5": ["a.plan", "-o", "out"],
        "emit --guide": ["a.profile", "edited.plan", "-o", "out"],
        "export": ["a.profile", "a.plan", "--cc-profile", "out", "--sample-profile", "-"],
    }.items():
        yield Job(f"`plan {name}`", label, ["profseal", "plan", *name.split(), *words])
    for name, call in {"Plan::parse": "parse", "Evaluator::run": "evaluate", "Encoding::new": "encode"}.items():
        yield Job(f"`{name}`", label, ["time_call", "plan", call, "a.plan", *ARGUMENTS[1:]], times_itself=True)


def jobs() -> Iterator[Job]:
    for size, blocks in SIZES.items():
        yield from commands(size, blocks)
    shutil.copytree(ROOT / "examples/kernels", ".", dirs_exist_ok=True)
    emit = ["profseal", "plan", "emit", "heapsort.plan", "-o", "out"]
    yield Job("`plan emit`", "heapsort", emit, [*CLANG, "heapsort.c"])
    gate_b = ["gate_b.plan", "rand:65536:45:-4096:4096:1000", "64"]
    yield Job("`Measurement::profile`", "Gate B", ["time_call", "plan", "profile", *gate_b], times_itself=True)
    # Its status is 1 if the machine is noisy.
    yield Job("`plan bench`", "sieve", ["sh", "-c", "profseal plan bench sieve.plan fill:10000:0; [ $? -le 1 ]"])
    for shape in [nested_loops, one_join, many_callers, many_functions, long_names]:
        for blocks in [2_000, 8_000]:
            Path("a.plan").write_text(shape(blocks))
            label = f"{shape.__name__.replace('_', ' ')}, {blocks:,} blocks"
            yield Job("`plan profile`", label, ["profseal", "plan", "profile", "a.plan", "-o", "out", *ARGUMENTS])
