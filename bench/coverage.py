#!/usr/bin/env python3
"""Time wouldfail beside diff-cover on generated repositories, and print the table in docs/coverage.md.

Both tools must find the same missed lines, or the run fails. It needs about 4 GB in the temp folder.
"""

import argparse
import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

PROJECT = Path(__file__).resolve().parent.parent
FUNCTIONS_PER_FILE = 43
EDITS_PER_FILE = 5
# Each line, and whether it starts a statement.
FUNCTION = [
    ("def price_{n}(order, rate):", True),
    ("    # Step {n} of the invoice.", False),
    ("    total = order.amount * rate + {n}", True),
    ("    if total > order.limit:", True),
    ("        total = total - order.discount", True),
    ("    for item in order.items:", True),
    ("        total = total + item.fee", True),
    ("    label = describe(", True),
    ("        order,", False),
    ("        total,", False),
    ("    )", False),
    ("    order.history.append(label)", True),
    ("    return total", True),
    ("", False),
]
SOURCE = [text.format(n=n) for n in range(FUNCTIONS_PER_FILE) for text, _ in FUNCTION]
STATEMENTS = [at + 1 for at in range(len(SOURCE)) if FUNCTION[at % len(FUNCTION)][1]]
# diff-cover gives continuation lines no state, so only one-line statements are edited.
EDITABLE = [line for line in STATEMENTS if SOURCE[line - 1].lstrip().startswith("total = ")]

Missed = dict[str, list[int]]


@dataclass(frozen=True)
class Size:
    files: int
    changed: int
    with_peer: bool


SIZES = {
    "small": Size(files=20, changed=3, with_peer=True),
    "large": Size(files=7_000, changed=200, with_peer=True),
    "huge": Size(files=70_000, changed=200, with_peer=False),
}


@dataclass(frozen=True)
class Cost:
    wall: float
    cpu: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.wall:.3f} s, {self.cpu:.3f} s, {self.megabytes:,.0f} MB"


def paths(size: Size) -> Iterator[str]:
    return (f"src/area_{n // 1000}/package_{n // 50}/module_{n % 50}.py" for n in range(size.files))


def git(repo: Path, *arguments: str) -> None:
    settings = ["-c", "user.name=Bench", "-c", "user.email=bench@example.com", "-c", "gc.auto=0"]
    subprocess.run(["git", *settings, *arguments], cwd=repo, check=True)


def make_repository(repo: Path, size: Size) -> None:
    text = "\n".join(SOURCE)
    for path in paths(size):
        (repo / path).parent.mkdir(parents=True, exist_ok=True)
        (repo / path).write_text(text)
    git(repo, "init", "-qb", "main")
    git(repo, "add", "-A")
    git(repo, "commit", "-qm", "base")
    git(repo, "checkout", "-qb", "change")
    chance = random.Random(1)
    changed = set(chance.sample(range(size.files), size.changed))
    for number, path in enumerate(paths(size)):
        if number in changed:
            edited = chance.sample(EDITABLE, EDITS_PER_FILE)
            lines = (f"{code} + 1" if line in edited else code for line, code in enumerate(SOURCE, 1))
            (repo / path).write_text("\n".join(lines))
    # git reads again every file that is as new as its index.
    time.sleep(1.1)
    git(repo, "commit", "-qam", "fix: the change")


def write_reports(repo: Path, size: Size, cobertura: Path, lcov: Path) -> None:
    """The same hits in both formats, the XML laid out as coverage.py does it."""
    chance = random.Random(2)
    with cobertura.open("w") as xml, lcov.open("w") as info:
        xml.write(f'<?xml version="1.0" ?>\n<coverage>\n\t<sources>\n\t\t<source>{repo}</source>\n\t</sources>\n')
        xml.write('\t<packages>\n\t\t<package name="src">\n\t\t\t<classes>\n')
        for path in paths(size):
            hits = [(line, int(chance.random() < 0.8)) for line in STATEMENTS]
            xml.write(f'\t\t\t\t<class name="{Path(path).name}" filename="{path}" complexity="0">\n')
            xml.write("\t\t\t\t\t<methods/>\n\t\t\t\t\t<lines>\n")
            xml.writelines(f'\t\t\t\t\t\t<line number="{line}" hits="{hit}"/>\n' for line, hit in hits)
            xml.write("\t\t\t\t\t</lines>\n\t\t\t\t</class>\n")
            info.write(f"SF:{path}\n")
            info.writelines(f"DA:{line},{hit}\n" for line, hit in hits)
            info.write("end_of_record\n")
        xml.write("\t\t\t</classes>\n\t\t</package>\n\t</packages>\n</coverage>\n")


def measure(command: Sequence[str | Path], repo: Path, runs: int) -> Cost:
    """The median of `runs` runs of the whole process."""
    costs = []
    for _ in range(runs):
        start = time.perf_counter()
        with subprocess.Popen(command, cwd=repo, stdout=subprocess.DEVNULL) as process:
            _, status, usage = os.wait4(process.pid, 0)
        if os.waitstatus_to_exitcode(status) not in (0, 1):
            sys.exit(f"{command[0]} failed")
        costs.append(Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024))
    return Cost(
        statistics.median(cost.wall for cost in costs),
        statistics.median(cost.cpu for cost in costs),
        max(cost.megabytes for cost in costs),
    )


def run_wouldfail(binary: Path, repo: Path, report: Path, runs: int) -> tuple[Cost, Missed]:
    result = report.with_suffix(".ours.json")
    cost = measure([binary, "check", "--base", "main", "--coverage", report, "--json", result], repo, runs)
    files = json.loads(result.read_text())["coverage"]["files"]
    return cost, {file["path"]: file["uncovered"] for file in files if file["uncovered"]}


def run_diff_cover(venv: Path, repo: Path, report: Path, runs: int) -> tuple[Cost, Missed]:
    result = report.with_suffix(".peer.json")
    cost = measure([venv / "bin/diff-cover", report, "--compare-branch=main", f"--format=json:{result}"], repo, runs)
    files = json.loads(result.read_text())["src_stats"]
    return cost, {path: file["violation_lines"] for path, file in files.items() if file["violation_lines"]}


def rows(binary: Path, venv: Path, folder: Path, size: Size, runs: int) -> Iterator[str]:
    repo, reports = folder / "repo", {"Cobertura": folder / "coverage.xml", "LCOV": folder / "lcov.info"}
    make_repository(repo, size)
    write_reports(repo, size, reports["Cobertura"], reports["LCOV"])
    os.sync()
    for name, report in reports.items():
        ours, missed = run_wouldfail(binary, repo, report, 3 * runs)
        beside = "not run | "
        if size.with_peer:
            peer, peer_missed = run_diff_cover(venv, repo, report, runs)
            if missed != peer_missed or not missed:
                sys.exit(f"The tools disagree on the missed lines of the {name} report.")
            beside = f"{peer} | {peer.wall / ours.wall:.0f}x"
        megabytes = report.stat().st_size / 1e6
        yield f"| {size.files:,} ({size.changed}) | {name}, {megabytes:,.1f} MB | {ours} | {beside} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=Path, help="the binary to time (default: build a release binary)")
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--runs", type=int, default=3, help="runs of diff-cover; wouldfail gets three times as many")
    arguments = parser.parse_args()
    if arguments.bin is None:
        subprocess.run(["cargo", "build", "--quiet", "--release"], cwd=PROJECT, check=True)
    binary = (arguments.bin or PROJECT / os.environ.get("CARGO_TARGET_DIR", "target") / "release/wouldfail").resolve()

    with tempfile.TemporaryDirectory(prefix="coverage-bench-") as temp:
        venv, data = Path(temp, "venv"), Path(temp, "data").resolve()
        subprocess.run([sys.executable, "-m", "venv", venv], check=True)
        subprocess.run([venv / "bin/pip", "install", "-q", "--disable-pip-version-check", "diff-cover"], check=True)
        peer = subprocess.check_output([venv / "bin/diff-cover", "--version"], text=True).strip()
        load = os.getloadavg()[0]
        print("| Files (changed) | Report | wouldfail: wall, CPU, memory | diff-cover: wall, CPU, memory | Wall ratio |")
        print("|---|---|---|---|---|")
        for name in arguments.sizes:
            for row in rows(binary, venv, data, SIZES[name], arguments.runs):
                print(row, flush=True)
            shutil.rmtree(data)
        python = sys.version.split()[0]
        print(f"\n{peer} on Python {python}; {os.cpu_count()} cores; load {load:.1f} before and", end=" ")
        print(f"{os.getloadavg()[0]:.1f} after.")


if __name__ == "__main__":
    main()
