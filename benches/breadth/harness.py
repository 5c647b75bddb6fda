"""The commands of the harness."""

import shutil
from collections.abc import Iterator

from frame import ROOT, Job, run

SIZES = {"tiny": 10, "usual": 2_000, "10x": 20_000}


def jobs() -> Iterator[Job]:
    yield Job("`conform`", "the vectors", ["profseal", "conform"])
    yield Job("`gate`", "this checkout", ["profseal", "gate", "--root", ROOT])
    yield Job("`completions`", "bash", ["profseal", "completions", "bash"])
    yield Job("`man`", "every page", ["profseal", "man", "-o", "pages"])
    for size, functions in SIZES.items():
        yield Job("`conform --generate`", size, ["profseal", "conform", f"--generate={functions // 10}"])
        generate = ["profseal", "corpus", "generate", "sample", f"--functions={functions}", "-o"]
        yield Job("`corpus generate`", size, [*generate, "out"])
        run(*generate, "case")
        shrink = ["profseal", "corpus", "shrink", "case", "-o", "out", "--"]
        yield Job("`corpus shrink`", size, [*shrink, "sh", "-c", '! grep -q "^  [0-9]" "$0"'])
        shutil.copytree(ROOT / "corpus", "corpus", dirs_exist_ok=True)
        add = "profseal corpus add case --expect ok --reason timed && rm corpus/sample/ok/timed.*"
        yield Job("`corpus add`", size, ["sh", "-c", add])
