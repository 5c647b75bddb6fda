"""Made-up sample profiles with the shape of a C++ program's: long names, skewed counts and inline trees."""

from collections.abc import Iterator
from pathlib import Path
from random import Random

SCOPES = ["net", "http", "Session", "util", "hash_map", "Buffer", "sql", "Planner", "codec", "Frame", "shared_ptr"]


def name(number: int) -> str:
    scopes = [SCOPES[number // 11**place % 11] for place in range(3 + number % 4)] + [f"step{number}"]
    return "_ZN" + "".join(f"{len(scope)}{scope}" for scope in scopes) + "Ev"


def body(shape: Random, heat: int, functions: int, depth: int, inlines: bool) -> tuple[int, list[str]]:
    """A function's total and its lines."""
    total, lines, indent = 0, [], " " * depth
    for offset in range(1, 2 + int(shape.expovariate(depth / 14))):
        count, kind = int(heat * shape.random()), shape.random()
        place = f"{indent}{offset}.2" if kind > 0.9 else f"{indent}{offset}"
        if inlines and kind < 0.25 / depth**0.5:
            count, below = body(shape, count, functions, depth + 1, inlines)
            lines += [f"{place}: {name(shape.randrange(functions))}:{count}", *below]
        elif 0.5 < kind < 0.62:
            lines.append(f"{place}: {count} {name(shape.randrange(functions))}:{count}")
        else:
            lines.append(f"{place}: {count}")
        total += count
    return total, lines


def records(functions: int, flavour: str, host: int) -> Iterator[str]:
    load = Random(host)
    for number in range(functions):
        if host and number > 3 and load.random() < 0.3:
            continue
        shape, heat = Random(number), int(50 * load.paretovariate(0.8))
        total, lines = body(shape, heat, functions, 1, inlines=flavour == "nested")
        title = name(number)
        if flavour == "contexts":
            leaf = number // 4
            callers = [f"{name(shape.randrange(functions // 4 + 1))}:{number % 4 + 1} @ " for _ in range(1 + number % 5)]
            title, lines = f"[{''.join(callers)}{name(leaf)}]", [*lines, f" !CFGChecksum: {leaf + 1}"]
        yield "\n".join([f"{title}:{total}:{heat}", *lines, ""])


def write(path: str, functions: int, flavour: str, host: int = 0) -> None:
    """`flavour` is nested, flat or contexts. Hosts sample one program, each with its own counts and gaps."""
    with Path(path).open("w") as file:
        file.writelines(records(functions, flavour, host))
