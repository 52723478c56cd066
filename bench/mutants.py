#!/usr/bin/env python3
"""Time `--mutate` beside mutmut and cargo-mutants, and print the table in docs/benchmarks.md.

Times are for the whole command, set-up included. wouldfail is timed with its revert check, and with every change waived,
which leaves only the mutants.
"""

from __future__ import annotations

import argparse
import ast
import json
import re
import shutil
from pathlib import Path
from typing import Any

from harness import Bench, Timed, git, header, row, start

# mutmut's wrappers fail these tests, so neither tool runs them.
SELECTION = "not pickle and not test_contextual"


def mutate(bench: Bench, repository: Path, base: str, command: str) -> list[tuple[Timed, Any]]:
    (repository / "wouldfail.toml").write_text('[rules]\nguard-lost = "off"\n')
    check = ("check", "--base", base, "--mutate", "--test-command", command)
    with_reverts = bench.wouldfail(repository, *check)
    trailers = "".join(f"\nWouldfail-Skip: {path} only mutants" for path in git(repository, "diff", "--name-only", base).split())
    git(repository, "commit", "-q", "--allow-empty", "-m", f"Waive\n{trailers}")
    return [with_reverts, bench.wouldfail(repository, *check)]


def compare(name: str, runs: list[tuple[Timed, Any]], theirs: Timed, judged: int, survivors: dict[str, str]) -> None:
    """`survivors` maps the peer's to their places. One is missed if the full check has no finding on that place."""
    cells = []
    for ours, report in runs:
        own = sum(report["mutants"][fate] for fate in ("caught", "survived", "crashed"))
        cells.append(f"{own} in {ours.seconds:.0f} s, {(own / ours.seconds) / (judged / theirs.seconds):.1f}x")
    found = {f"{it['path']}:{line}" for it in runs[0][1]["findings"] for line in range(it["start_line"], it["end_line"] + 1)}
    missed = [mutant for mutant, place in survivors.items() if place not in found]
    row(name, f"{judged} in {theirs.seconds:.0f} s", *cells, f"{len(missed)} of {len(survivors)}")
    for mutant in missed:
        print("   ", mutant)


def changed_lines(repository: Path, path: str) -> set[int]:
    hunks = re.findall(r"^@@ \S+ \+(\d+)(?:,(\d+))?", git(repository, "diff", "-U0", "main", "--", path), re.MULTILINE)
    return {line for first, count in hunks for line in range(int(first), int(first) + int(count or 1))}


def mutmut(bench: Bench) -> None:
    """mutmut has no diff mode, so it gets the functions that the diff touches. Its survivors count on changed lines."""
    repository = bench.pull_request("mutmut", bench.release("boltons", "25.0.0"), bench.release("boltons", "26.0.0"))
    ours = mutate(bench, repository, "main", f"python -m pytest tests -k '{SELECTION}'")
    functions: dict[str, tuple[str, int, set[int]]] = {}
    for path in git(repository, "diff", "--name-only", "--diff-filter=d", "main", "--", "boltons/*.py").split():
        lines, module = changed_lines(repository, path), path.removesuffix(".py").replace("/", ".").removesuffix(".__init__")
        for outer in ast.parse((repository / path).read_text()).body:
            members = [(f"xǁ{outer.name}ǁ", node) for node in outer.body] if isinstance(outer, ast.ClassDef) else [("x_", outer)]
            for prefix, node in members:
                if isinstance(node, ast.FunctionDef) and lines & {*range(node.lineno, (node.end_lineno or 0) + 1)}:
                    functions[f"{module}.{prefix}{node.name}"] = (path, node.lineno, lines)
    (repository / "setup.cfg").write_text(f"[mutmut]\nsource_paths=boltons\npytest_add_cli_args_test_selection=\n tests\n -k\n {SELECTION}\n")
    theirs = bench.timed(repository, [bench.bin / "mutmut", "run", *(f"{name}__mutmut_*" for name in functions)])
    results = re.findall(r"(\S+): (killed|survived|timeout|segfault)", bench.timed(repository, [bench.bin / "mutmut", "results", "--all", "true"]).output)
    survivors = {}
    for name in (name for name, status in results if status == "survived"):
        path, first, lines = functions[name.split("__mutmut_")[0]]
        diff = bench.timed(repository, [bench.bin / "mutmut", "show", name]).output.splitlines()
        old, new = (next((line[1:].strip() for line in diff if re.match(f"[{sign}][^{sign}]", line)), "") for sign in "-+")
        source = (repository / path).read_text().splitlines()
        line = next((at + 1 for at in range(first - 1, len(source)) if source[at].strip() == old), 0)
        if line in lines:
            survivors[f"{path}:{line}: {new} ({name.rsplit('_', 1)[1]})"] = f"{path}:{line}"
    compare("mutmut, boltons 26.0.0", ours, theirs, len(results), survivors)


def cargo_mutants(bench: Bench, origin: Path, base: str) -> None:
    """Both start from a checkout that has been built once."""
    clone = bench.empty_repository(origin.name)
    git(clone, "pull", "-q", origin.resolve())
    bench.timed(clone, ["cargo", "test", "--no-run"])
    ours = mutate(bench, clone, base, "cargo test")
    diff, output = bench.folder / "changes.diff", bench.folder / "cargo-mutants"
    diff.write_text(git(clone, "diff", base))
    shutil.rmtree(output, ignore_errors=True)
    theirs = bench.timed(clone, ["cargo", "mutants", "--in-diff", diff, "--output", output])
    outcomes = [it for it in json.loads((output / "mutants.out/outcomes.json").read_text())["outcomes"] if it["scenario"] != "Baseline"]
    missed = [it["scenario"]["Mutant"] for it in outcomes if it["summary"] == "MissedMutant"]
    survivors = {it["name"]: f"{it['file']}:{it['span']['start']['line']}" for it in missed}
    compare(f"cargo-mutants, {clone.name}", ours, theirs, sum(it["summary"] != "Unviable" for it in outcomes), survivors)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rust", nargs=2, metavar=("CLONE", "BASE"), help="compare with cargo-mutants, which must be on PATH")
    bench, options = start(parser, "mutmut")
    header("Peer and diff", "Its mutants", "Ours, with reverts", "Ours alone", "Its survivors that we miss")
    if options.rust:
        cargo_mutants(bench, Path(options.rust[0]), options.rust[1])
    else:
        mutmut(bench)


if __name__ == "__main__":
    main()
