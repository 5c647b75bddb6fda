"""Sample profiles of awkward shapes, each at one size and at four times that, to show how time and memory grow."""

from collections.abc import Callable, Iterator
from pathlib import Path

from frame import Job, run
from sample import LAYOUT, beside_profdata

DEEPEST = 1_000


def huge_function(size: int) -> str:
    """Its lines come in falling order, and a tenth are inlinees."""
    places = (f" {number % 60_000}.{number // 60_000}: " for number in reversed(range(40 * size)))
    lines = (f"{place}{7 * n}\n" if n % 10 else f"{place}g{n}:1\n  1: 1\n" for n, place in enumerate(places))
    return "f:1:1\n" + "".join(lines)


def crowded_line(size: int) -> str:
    return "f:1:1\n 1: 1" + "".join(f" g{number}:{number % 97}" for number in range(10 * size)) + "\n"


def deep_nesting(size: int) -> str:
    body = "".join(f"{' ' * depth}1: 1\n{' ' * depth}2: g{depth}:1\n" for depth in range(1, DEEPEST))
    return "".join(f"f{number}:1:1\n{body}" for number in range(size // 500))


def long_names(size: int) -> str:
    """They differ only at their ends."""
    stem = "n" * size
    return "".join(f"{stem}{number}:1:1\n 1: 1 {stem}{number // 2}:1\n" for number in range(1_000))


def long_contexts(size: int) -> str:
    """Each function calls itself, 200 deep."""
    names = (f"f{number}" for number in range(size // 100))
    return "".join(f"[{f'{name}:1 @ ' * depth}{name}]:1:1\n 1: 1\n" for name in names for depth in range(200))


SHAPES: dict[str, Callable[[int], str]] = {
    "one huge function": huge_function,
    "many calls on a line": crowded_line,
    "deep nesting": deep_nesting,
    "long names": long_names,
    "long contexts": long_contexts,
}


def shape(label: str, text: str) -> Iterator[Job]:
    Path("shape.txt").write_text(text)
    run("profseal", "merge", "shape.txt", "-o", "shape")
    layout = "nest" if text.startswith("[") else "flat"
    yield beside_profdata("`merge` from text", label, "merge shape.txt")
    yield beside_profdata(f"`merge` of two, {layout}", label, f"merge shape shape {LAYOUT}{layout}")
    yield beside_profdata("`show`", label, "show shape")
    yield beside_profdata("`overlap`", label, "overlap shape shape")
    yield Job("`report`", label, ["profseal", "report", "shape", "-o", "out"])


def colliding_hashes(label: str, size: int) -> Iterator[Job]:
    """All GUIDs share their low half, and so one bucket of the hash index."""
    functions = (f"{number << 32}:1:1\n 1: 1\n" for number in range(1, 6 * size))
    Path("guids.txt").write_text("# profseal: md5\n" + "".join(functions))
    index = ["profseal", "merge", "guids.txt", "--sample-profile-format-version=104", "-o"]
    run(*index, "guids")
    yield Job("`merge` to version 104", label, [*index, "out"])
    yield Job("`check`", label, ["profseal", "check", "guids"])
    yield Job("`lookup` of 100", label, ["profseal", "lookup", "guids", *(f"--guid={n << 32}" for n in range(1, 101))])


def many_inputs(label: str, size: int) -> Iterator[Job]:
    """Each has one function in common with the others, and twenty of its own."""
    folder = Path(f"inputs{size}")
    folder.mkdir()
    for host in range(size // 2):
        own = "".join(f"f{host}_{number}:1:1\n 1: 1\n" for number in range(20))
        (folder / str(host)).write_text(f"main:1:1\n {host}: 1\n{own}")
    yield beside_profdata("`merge`", label, f"merge {folder}")


def jobs() -> Iterator[Job]:
    sizes = {"n": 1_500, "4n": 6_000}
    for name, make in SHAPES.items():
        for label, size in sizes.items():
            yield from shape(f"{name}, {label}", make(size))
    for name, rows in {"colliding hashes": colliding_hashes, "many inputs": many_inputs}.items():
        for label, size in sizes.items():
            yield from rows(f"{name}, {label}", size)
