"""What the benchmarks share: source releases as git repositories, and timed runs."""

from __future__ import annotations

import argparse
import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

PROJECT = Path(__file__).resolve().parent.parent
IDENTITY = ["-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com"]


@dataclass(frozen=True)
class Timed:
    seconds: float
    megabytes: float
    output: str


class Bench:
    """A work folder with an environment that has pytest and the peers in it. Both are kept for the next run."""

    def __init__(self, folder: Path, binary: Path, packages: list[str]) -> None:
        self.folder, self.binary = folder.resolve(), binary.resolve()
        self.bin = self.folder / "env/bin"
        if not self.bin.exists():
            subprocess.run([sys.executable, "-m", "venv", self.bin.parent], check=True)
        self.pip("install", *packages)
        self.environment = {**os.environ, "PATH": f"{self.bin}:{os.environ['PATH']}"}
        self.environment.pop("PYTHONDONTWRITEBYTECODE", None)

    def pip(self, *arguments: str | Path) -> None:
        subprocess.run([self.bin / "pip", "-q", "--disable-pip-version-check", *arguments], check=True)

    def release(self, name: str, version: str) -> Path:
        """The unpacked source release."""
        folder = self.folder / "releases" / f"{name}-{version}"
        if not folder.exists():
            self.pip("download", "--no-deps", "--no-binary", name, "-d", folder, f"{name}=={version}")
            with tarfile.open(next(folder.glob("*.tar.gz"))) as archive:
                archive.extractall(folder, filter="data")
        return next(path for path in folder.iterdir() if path.is_dir())

    def pull_request(self, name: str, base: Path, head: Path) -> Path:
        """A repository with `base` on main, and `head` checked out."""
        repository = self.empty_repository(name)
        for branch, files in (("main", base), ("pr", head)):
            git(repository, "checkout", "-qB", branch)
            git(repository, "rm", "-rqf", "--ignore-unmatch", ".")
            shutil.copytree(files, repository, dirs_exist_ok=True, copy_function=shutil.copy)
            commit(repository, branch)
        return repository

    def empty_repository(self, name: str) -> Path:
        repository = self.folder / "repositories" / name
        shutil.rmtree(repository, ignore_errors=True)
        repository.mkdir(parents=True)
        git(repository, "init", "-qb", "main")
        (repository / ".git/info/exclude").write_text("__pycache__\n.pytest_cache\n")
        return repository

    def timed(self, repository: Path, command: list[str | Path]) -> Timed:
        """Wall time, and the peak memory of the command's own process without its children."""
        with tempfile.TemporaryFile("w+") as output:
            started, peak = time.perf_counter(), 0
            child = subprocess.Popen(command, cwd=repository, env=self.environment, stdout=output, stderr=subprocess.DEVNULL)
            while child.poll() is None:
                status = Path(f"/proc/{child.pid}/status").read_text().split("VmHWM:")
                peak = max([peak, *(int(rest.split()[0]) for rest in status[1:])])
                time.sleep(0.02)
            seconds = time.perf_counter() - started
            output.seek(0)
            return Timed(seconds, peak / 1024, output.read())

    def wouldfail(self, repository: Path, *arguments: str, cold: bool = True) -> tuple[Timed, Any]:
        """One run and its JSON report. A cold run starts with an empty cache, and pays for filling it."""
        report, cache = self.folder / f"{repository.name}.json", self.folder / f"{repository.name}.cache"
        if cold:
            shutil.rmtree(cache, ignore_errors=True)
        run = self.timed(repository, [self.binary, *arguments, "--cache-dir", cache, "--json", report])
        result = json.loads(report.read_text())
        if result["problem"]:
            sys.exit(f"{repository.name}: {run.output}")
        return run, result


def start(parser: argparse.ArgumentParser, *packages: str) -> tuple[Bench, argparse.Namespace]:
    parser.add_argument("--bin", type=Path, default=PROJECT / "target/release/wouldfail")
    parser.add_argument("--work", type=Path, default=Path(tempfile.gettempdir(), "wouldfail.bench"))
    options = parser.parse_args()
    return Bench(options.work, options.bin, ["pytest", *packages]), options


def git(repository: Path, *arguments: str | Path) -> str:
    return subprocess.run(["git", *IDENTITY, *arguments], cwd=repository, check=True, capture_output=True, text=True).stdout


def commit(repository: Path, message: str) -> None:
    git(repository, "add", "-A")
    git(repository, "commit", "-q", "--allow-empty", "-m", message)


def row(*cells: object) -> None:
    print("|", " | ".join(str(cell) for cell in cells), "|", flush=True)


def header(*names: str) -> None:
    print()
    row(*names)
    print("|:--" + "|--:" * (len(names) - 1) + "|")
