#!/usr/bin/env python3
"""Time `audit` and `scan`, and print the table in docs/benchmarks.md."""

from __future__ import annotations

import argparse
from pathlib import Path

from harness import Bench, commit, git, header, row, start

FIXES = 50
FILES = 5000


def audit(bench: Bench, clone: Path, package: str, command: str) -> None:
    """The newest commits that touch the package and whose message says "fix"."""
    log = git(clone, "log", "--no-merges", "-i", "--grep=fix", "--format=%H", f"-{FIXES}", "--", f"{package}/*.py")
    suite = bench.timed(clone, ["sh", "-c", command]).seconds
    run, report = bench.wouldfail(clone, "audit", *log.split(), "--test-command", command)
    judged = sum(change["verdict"] not in ("exempt", "needed") for change in report["changes"])
    row(f"audit of {len(log.split())} fixes, {judged} changes", f"{run.seconds:.0f} s", f"{run.seconds / suite:.1f} runs of its {suite:.1f} s suite")


def rescan(bench: Bench) -> None:
    """A comment is added to the source file of median size."""
    source = bench.release("toolz", "1.0.0")
    repository = bench.pull_request("scan", source, source)
    arguments = ("scan", "toolz", "--test-command", "python -m pytest toolz")
    first, report = bench.wouldfail(repository, *arguments)
    files = sorted((repository / score["path"] for score in report["scores"]), key=lambda path: path.stat().st_size)
    with files[len(files) // 2].open("a") as file:
        file.write("# edited\n")
    second, _ = bench.wouldfail(repository, *arguments, cold=False)
    row(f"first scan of toolz 1.0.0, {len(files)} files, {sum(report['mutants'].values())} mutants", f"{first.seconds:.0f} s", "")
    row("second scan, after one file changed", f"{second.seconds:.1f} s", f"{second.seconds / first.seconds:.0%} of the first")


def unchanged(bench: Bench) -> None:
    """Generated files, of which a test loads one in a hundred."""
    repository = bench.empty_repository("many")
    for number in range(FILES):
        (repository / f"p{number // 100}").mkdir(exist_ok=True)
        (repository / f"p{number // 100}/m{number}.py").write_text("".join(f"def f{n}(x):\n    return x + {number}\n" for n in range(3)))
    tests = (f"    def test_{n}(self):\n        from p{n // 100}.m{n} import f0\n        assert f0(1) == {n + 1}\n" for n in range(0, FILES, 100))
    (repository / "test_all.py").write_text("import unittest\nclass All(unittest.TestCase):\n" + "".join(tests))
    commit(repository, "all")
    arguments = ("scan", "--test-command", "python -m unittest")
    bench.wouldfail(repository, *arguments)
    run, report = bench.wouldfail(repository, *arguments, cold=False)
    row(f"unchanged scan of {len(report['scores'])} files", f"{run.seconds:.2f} s", f"{report['stats']['tests_executed']} tests executed")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clone", type=Path, help="a clone of more-itertools, for the audit")
    bench, options = start(parser)
    header("Job", "Time", "Which is")
    unchanged(bench)
    rescan(bench)
    if options.clone:
        audit(bench, options.clone, "more_itertools", "python -m unittest")


if __name__ == "__main__":
    main()
