#!/usr/bin/env python3
"""Time wouldfail beside keel's revert-check, and print the tables in docs/benchmarks.md.

The step between two source releases on PyPI stands for a pull request. Smaller ones are cut from such a step.
"""

from __future__ import annotations

import argparse
import ast
import difflib
import json
import math
import shutil
import statistics
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness import Bench, Timed, git, header, row, start


@dataclass(frozen=True)
class Step:
    name: str
    old: str
    new: str
    package: str
    command: str


# Chosen by size alone: of each project's last six steps, the one nearest to 40 hunks.
STEPS = [
    Step("tomlkit", "0.13.2", "0.13.3", "tomlkit", "python -m pytest tests"),
    Step("sqlparse", "0.5.3", "0.5.4", "sqlparse", "python -m pytest"),
    Step("boltons", "25.0.0", "26.0.0", "boltons", "python -m pytest tests"),
    Step("click", "8.3.2", "8.3.3", "src/click", "PYTHONPATH=src python -m pytest"),
    Step("cachetools", "8.0.1", "8.0.2", "src/cachetools", "PYTHONPATH=src python -m pytest"),
    Step("more-itertools", "11.0.2", "11.1.0", "more_itertools", "python -m unittest"),
]
# Small pull requests are cut from a step with a long suite and many changes.
LONG = Step("more-itertools", "10.8.0", "11.0.0", "more_itertools", "python -m unittest")


def keel(bench: Bench, repository: Path, step: Step, suite: float) -> tuple[float, int]:
    """Its seconds and its runs. They take long to measure, so they are kept until the work folder is deleted."""
    trees = git(repository, "rev-parse", "main^{tree}", "HEAD^{tree}").split()
    kept = bench.folder / f"keel-{step.name}-{trees[0][:8]}-{trees[1][:8]}.json"
    if not kept.exists():
        kept.write_text(json.dumps(time_keel(bench, repository, step, suite)))
    seconds, runs = json.loads(kept.read_text())
    return seconds, runs


def time_keel(bench: Bench, repository: Path, step: Step, suite: float) -> tuple[float, int]:
    """With its cap lifted, a build gate of `true`, and a timeout of five suite runs."""
    runs, settings = repository.with_suffix(".runs"), repository.with_suffix(".yaml")
    runs.write_text("")
    # keel leaves a run that hangs alive, where it would slow every later one.
    command = f"echo >> {runs}; ulimit -t {math.ceil(5 * suite) + 1}; {step.command}"
    check = {"cmd": command, "paths": [f"{step.package}/*.py"], "max_changes": 9999, "budget_s": 86400}
    knobs = {"build_gate_cmd": "true", "gate_timeout_s": math.ceil(5 * suite), "revert_check": check}
    tests = {"name": "bench", "test_groups": {"unit": {"command": "true", "paths": ["**"], "test_paths": ["tests/**"]}}}
    project = {"extends": "keel", "core_version": "^1.0", "base_branch": "main", "gates": ["build", "revert-check"]}
    settings.write_text(json.dumps({**project, "knobs": knobs, "policy_pack": tests}))
    return bench.timed(repository, [bench.bin / "keel", "run-gates", settings, "--root", "."]).seconds, len(runs.read_text())


def suite_seconds(bench: Bench, repository: Path, step: Step) -> float:
    return min(bench.timed(repository, ["sh", "-c", step.command]).seconds for _ in range(2))


def check(bench: Bench, repository: Path, step: Step, *flags: str, cold: bool = True) -> tuple[Timed, Any]:
    return bench.wouldfail(repository, "check", "--base", "main", "--test-command", step.command, *flags, cold=cold)


def verdicts(report: Any) -> list[tuple[str, int, str]]:
    return [(change["path"], change["start_line"], change["verdict"]) for change in report["changes"]]


def judged(report: Any) -> int:
    return sum(change["verdict"] not in ("exempt", "needed", "not-checked") for change in report["changes"])


def release(bench: Bench, step: Step) -> Path:
    return bench.pull_request(step.name, bench.release(step.name, step.old), bench.release(step.name, step.new))


def releases(bench: Bench, steps: list[Step]) -> None:
    header("Release", "Suite", "Changes", "keel", "Its runs", "wouldfail", "Its runs", "Memory", "Speed-up", "Unchanged push")
    ours, ratios = [], []
    for step in steps:
        repository = release(bench, step)
        suite = suite_seconds(bench, repository, step)
        ours.append((step, repository, suite, *check(bench, repository, step), check(bench, repository, step, cold=False)[0]))
        print(f"{step.name}: suite {suite:.1f} s, wouldfail {ours[-1][3].seconds:.1f} s, {ours[-1][4]['stats']}", file=sys.stderr)
    # keel uses one core, so two of its runs go side by side.
    with ThreadPoolExecutor(2) as pool:
        peers = pool.map(lambda it: keel(bench, it[1], it[0], it[2]), ours)
        for (step, _, suite, run, report, again), (theirs, runs) in zip(ours, peers):
            ratios.append(theirs / run.seconds)
            own = (f"{run.seconds:.1f} s", report["stats"]["test_runs"], f"{run.megabytes:.0f} MB")
            peer = (f"{theirs:.0f} s", runs)
            row(f"{step.name} {step.new}", f"{suite:.1f} s", judged(report), *peer, *own, f"{ratios[-1]:.1f}x", f"{again.seconds:.2f} s")
    print(f"\nGeometric mean: {statistics.geometric_mean(ratios):.1f}x")


def agreement(bench: Bench, steps: list[Step]) -> None:
    header("Release", "Verdicts", "Differ from `--exhaustive`")
    for step in steps:
        repository = release(bench, step)
        (repository / "wouldfail.toml").write_text('[rules]\nguard-lost = "off"\n')
        quick, reference = (verdicts(check(bench, repository, step, *flags)[1]) for flags in ([], ["--exhaustive", "--budget", "9h"]))
        row(f"{step.name} {step.new}", len(quick), [pair for pair in zip(quick, reference) if pair[0] != pair[1]] or "none")


def hunks(old: Path, new: Path, path: str) -> list[tuple[str, list[str], list[str], range]]:
    """All of a file in runs, each with its kind, its two texts and its new lines."""
    before, after = ((side / path).read_text().splitlines(keepends=True) for side in (old, new))
    steps = difflib.SequenceMatcher(None, before, after, autojunk=False).get_opcodes()
    return [(kind, before[a:b], after[c:d], range(c + 1, d + 1)) for kind, a, b, c, d in steps]


def without_test(base: Path, witness: str) -> None:
    """A class goes with its last test."""
    *module, group, name = witness.split(".")
    file = base.joinpath(*module).with_suffix(".py")
    text = file.read_text().splitlines(keepends=True)
    for owner in (node for node in ast.parse("".join(text)).body if isinstance(node, ast.ClassDef) and node.name == group):
        for test in (node for node in owner.body if getattr(node, "name", "") == name):
            gone = owner if len(owner.body) == 1 else test
            del text[min(part.lineno for part in [gone, *getattr(gone, "decorator_list", [])]) - 1 : gone.end_lineno]
    file.write_text("".join(text))


def cut(old: Path, new: Path, base: Path, changes: list[Any], size: int) -> None:
    """Makes `base`: the new release without wholly guarded hunks of at most `size` changes in all, or their witnesses."""
    shutil.rmtree(base, ignore_errors=True)
    shutil.copytree(new, base)
    for path in sorted({change["path"] for change in changes}):
        own, text = [change for change in changes if change["path"] == path], []
        for kind, before, after, lines in hunks(old, new, path):
            near = [change for change in own if lines.start - 30 < change["start_line"] < lines.stop + 30]
            witnesses = [change["witness"] for change in near if change["start_line"] in lines and change["verdict"] == "guarded"]
            is_clean = all(change["verdict"] in ("guarded", "exempt", "needed") for change in near)
            is_taken = kind != "equal" and is_clean and 0 < len(witnesses) <= size and all(it.startswith("tests.") for it in witnesses)
            text += before if is_taken else after
            for witness in witnesses if is_taken else []:
                without_test(base, witness)
                size -= 1
        (base / path).write_text("".join(text))


def small(bench: Bench) -> None:
    """Pull requests in which every change is guarded, and that add their own tests."""
    old, new = bench.release(LONG.name, LONG.old), bench.release(LONG.name, LONG.new)
    known = bench.folder / "guarded.json"
    if not known.exists():
        known.write_text(json.dumps(check(bench, release(bench, LONG), LONG)[1]["changes"]))
    header("Changes", "All guarded", "Suite", "keel", "wouldfail", "In suite runs", "Speed-up", "`--baseline skip`", "In suite runs")
    for count in (1, 3, 25):
        cut(old, new, bench.folder / "base", json.loads(known.read_text()), count)
        repository = bench.pull_request("small", bench.folder / "base", new)
        suite = bench.timed(repository, ["sh", "-c", LONG.command]).seconds
        (ours, report), (skipped, _) = check(bench, repository, LONG), check(bench, repository, LONG, "--baseline", "skip")
        theirs = keel(bench, repository, LONG, suite)[0] if count < 5 else 0
        peer = (f"{theirs:.0f} s", f"{theirs / ours.seconds:.1f}x") if theirs else ("not run", "")
        times = [cell for run in (ours, skipped) for cell in (f"{run.seconds:.1f} s", f"{run.seconds / suite:.2f}")]
        row(judged(report), "yes" if report["conclusion"] == "pass" else "no", f"{suite:.1f} s", peer[0], *times[:2], peer[1], *times[2:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=["releases", "small", "agreement"])
    parser.add_argument("--project", action="append", help="only this project")
    # click's suite turns a warning of pytest 9 into an error.
    bench, options = start(parser, "pytest<9", "pyyaml", "click", "keel-workflow==1.34.0")
    steps = [step for step in STEPS if step.name in (options.project or [step.name])]
    tables = {"releases": lambda: releases(bench, steps), "small": lambda: small(bench), "agreement": lambda: agreement(bench, steps)}
    for name in options.tables:
        tables[name]()


if __name__ == "__main__":
    main()
