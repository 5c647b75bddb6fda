#!/usr/bin/env python3
"""An example adapter for `profseal conform`: it decodes text and raw binary. Comments cite rules from RULES.md."""

import io
import json
import re
import sys
import traceback
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any
from urllib.parse import quote_from_bytes

TAGS = ["decode", "text", "binary"]
RAW_MAGIC = bytes.fromhex("ff e5 d0 b1 f4 c9 94 a8 53")
MAX_16, MAX_32, MAX_64, MAX_DEPTH = 2**16 - 1, 2**32 - 1, 2**64 - 1, 1024
UNESCAPED = bytes(range(0x20, 0x7F)).replace(b"%", b"")
Location = tuple[int, int]  # line, discriminator


class Refusal(Exception):
    """The input is at fault. Any other exception is a bug in this program."""


class Function:
    def __init__(self) -> None:  # Repeats add up in both formats, so everything starts at zero when first named.
        self.total = self.head = 0
        self.lines: Counter[Location] = Counter()
        self.calls: dict[Location, Counter[bytes]] = defaultdict(Counter)
        self.inlinees: dict[tuple[Location, bytes], Function] = defaultdict(Function)


def bounded(number: int, limit: int = MAX_64) -> int:
    if number > limit:
        raise Refusal(f"{number} is above {limit}")
    return number


def split(pattern: bytes, text: bytes) -> tuple[bytes, ...]:
    if b"\0" in text or not (match := re.fullmatch(pattern, text)):
        raise Refusal(f"cannot parse {text!r}")
    return match.groups()


def read_calls(text: bytes) -> dict[bytes, int]:
    calls, start = {}, 0
    for match in re.finditer(rb":(\d+)(?: +|$)", text):
        if int(match[1]) <= MAX_64:  # text.call-targets: a longer number is part of the name
            calls[text[start : match.start()]] = int(match[1])  # text.repeats: within a line, the last stands
            start = match.end()
    if text[start:] or b"" in calls:
        raise Refusal(f"a call target lacks its name or count in {text!r}")
    return calls


def read_text(data: bytes) -> dict[bytes, Function]:
    functions: dict[bytes, Function] = defaultdict(Function)
    stack: list[Function] = []
    for line in re.split(rb"\r?\n", data):
        content = line.lstrip(b" ")
        if not content or content.startswith(b"#"):
            continue
        del stack[len(line) - len(content) :]
        if not stack:
            name, total, head = split(rb"([^ \[].*):(\d+):(\d+)", line)  # A bracket would open a context.
            stack.append(function := functions[name])
            function.total = bounded(function.total + int(total))  # text.overflow: only binary saturates
            function.head = bounded(function.head + int(head))
            continue
        function = stack[-1]
        offset, discriminator, rest = split(rb"(\d+)(?:\.(\d+))?: (.+)", content)
        at = bounded(int(offset), MAX_32 if discriminator else MAX_16), bounded(int(discriminator or 0), MAX_32)
        if rest[:1].isdigit():
            count, targets = split(rb"(\d+)(?: +|$)(.*)", rest)
            function.lines[at] = bounded(function.lines[at] + int(count))
            for name, times in read_calls(targets).items():
                function.calls[at][name] = bounded(function.calls[at][name] + times)
        else:
            name, total = split(rb"(.+):(\d+)", rest)
            stack.append(inlinee := function.inlinees[at, name])
            inlinee.total = bounded(inlinee.total + int(total))
    if not functions:
        raise Refusal("not a profile")
    return functions


def read_raw(data: bytes) -> dict[bytes, Function]:
    stream = io.BytesIO(data)

    def byte() -> int:
        if not (read := stream.read(1)):
            raise Refusal("the file is cut short")
        return read[0]

    def number(limit: int = MAX_64) -> int:
        value = shift = 0
        while (part := byte()) & 0x80:
            value, shift = value | (part & 0x7F) << shift, shift + 7
        return bounded(value | part << shift, limit)

    def name() -> bytes:
        return names[number(len(names) - 1)]

    def add_body(function: Function, depth: int) -> None:
        function.total += number()
        for _ in range(number(MAX_32)):
            at = number(MAX_16), number(MAX_32)
            function.lines[at] += number()
            for _ in range(number(MAX_32)):
                function.calls[at][name()] += number()
        for _ in range(number(MAX_32)):
            at = number(MAX_32), number(MAX_32)  # record.line-limit spares inlinees
            add_body(function.inlinees[at, name()], bounded(depth + 1, MAX_DEPTH))

    if number() != 103:
        raise Refusal("unknown version")
    *_totals, cutoffs = (number() for _ in range(6))  # Canonical JSON has no summary, so it is only skipped.
    for _ in range(3 * cutoffs):
        number()
    names = [bytes(iter(byte, 0)) for _ in range(number())]
    functions: dict[bytes, Function] = defaultdict(Function)
    while stream.tell() < len(data):
        head, function = number(), functions[name()]
        function.head += head
        add_body(function, depth=0)
    return functions


def entry(at: Location | None = None, name: bytes | None = None, **rest: Any) -> dict[str, Any]:
    """Makes one object of canonical JSON. Counts are capped here, which comes to the same as saturating each sum."""
    fields = {key: str(min(value, MAX_64)) if isinstance(value, int) else value for key, value in rest.items()}
    if at is not None:
        fields |= {"line": at[0], "discriminator": at[1]} if at[1] else {"line": at[0]}
    if name is not None:
        fields["name"] = quote_from_bytes(name, UNESCAPED)
    return {key: value for key, value in fields.items() if value != []}


def body(function: Function) -> dict[str, Any]:
    lines = [
        entry(at, count=count, calls=[entry(name=name, count=times) for name, times in function.calls[at].items()])
        for at, count in function.lines.items()
    ]
    inlinees = [entry(at, name, **body(inlinee)) for (at, name), inlinee in function.inlinees.items()]
    return {"total": function.total, "lines": lines, "inlinees": inlinees}


def answer(arguments: list[str]) -> object:
    if arguments == ["capabilities"]:
        return TAGS
    _decode, _sample, path = arguments  # TAGS invites no other call.
    data = Path(path).read_bytes()
    functions = read_raw(data.removeprefix(RAW_MAGIC)) if data.startswith(RAW_MAGIC) else read_text(data)
    return entry(functions=[entry(name=name, head=each.head, **body(each)) for name, each in functions.items()])


if __name__ == "__main__":
    sys.setrecursionlimit(10 * MAX_DEPTH)
    try:
        print(json.dumps(answer(sys.argv[1:]), sort_keys=True))
    except Refusal as refusal:
        print(f"refused: {refusal}", file=sys.stderr)
        sys.exit(1)
    except Exception:  # Left alone, Python would exit 1, and a bug would pass for a refusal.
        traceback.print_exc()
        sys.exit(2)
