#!/usr/bin/env python3
"""Time a check beside `--exhaustive` on any checkout, and print its row for docs/benchmarks.md."""

from __future__ import annotations

import argparse
from pathlib import Path

from harness import header, row, start
from reverts import judged, verdicts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", type=Path)
    parser.add_argument("base")
    parser.add_argument("command")
    parser.add_argument("--max-changes", help="judge only this many, since the reference takes long")
    bench, options = start(parser)
    suite = min(bench.timed(options.clone, ["sh", "-c", options.command]).seconds for _ in range(2))
    check: tuple[str, ...] = ("check", "--base", options.base, "--test-command", options.command)
    check += ("--max-changes", options.max_changes) if options.max_changes else ()
    (quick, report), (slow, reference) = (bench.wouldfail(options.clone, *check, *flags) for flags in ([], ["--exhaustive"]))
    same = "yes" if verdicts(report) == verdicts(reference) else "no"
    header("Project", "Suite", "Changes", "`--exhaustive`", "Default", "Speed-up", "Same verdicts")
    times = (f"{slow.seconds:.0f} s", f"{quick.seconds:.0f} s", f"{slow.seconds / quick.seconds:.1f}x")
    row(options.clone.name, f"{suite:.1f} s", judged(report), *times, same)


if __name__ == "__main__":
    main()
