"""A test runner that has loaded its libraries once, and forks for each experiment.

No module of the project is ever loaded in the parent: a library that imports one is left for the children.
"""

from __future__ import annotations

import atexit
import contextlib
import gc
import os
import sys
from typing import Any

import wouldfail_hook as hook
from wouldfail_hook import plan

LEARNED = os.path.join(hook.HOME, "libraries.txt")
REFUSED = os.path.join(hook.HOME, "refused.txt")


def is_project(name: str, path: str) -> bool:
    if not path or (path.startswith(hook.STANDARD_LIBRARY) and not hook.is_dependency(path)):
        return False
    is_own_file = hook.in_scratch(path).startswith(plan["root"] + os.sep) and not hook.is_dependency(path)
    return is_own_file or name.split(".")[0] in plan["packages"]


def lines(path: str) -> list[str]:
    return (hook.contents(path) or b"").decode().split()


def preload(names: list[str]) -> None:
    """Returns in a successor process that has loaded these, less any library that turned out to need the project."""
    for _ in range(5):
        successor = os.fork()
        if successor == 0:
            return load_all(names)
        if os.waitpid(successor, 0)[1] == 0:
            os._exit(0)
    return None


def load_all(names: list[str]) -> None:
    import importlib
    import warnings

    refused, current = lines(REFUSED), ""

    def guard(name: str, path: str) -> None:
        if is_project(name, path):
            with open(REFUSED, "a") as file:
                file.write(current.split(".")[0] + "\n")
            os._exit(1)

    hook.before_import.append(guard)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for current in names:
            if current.split(".")[0] not in refused:
                with contextlib.suppress(Exception):
                    importlib.import_module(current)
    hook.before_import.remove(guard)
    rewriter: Any = sys.modules.get("_pytest.assertion.rewrite")
    if rewriter:
        rewriter.AssertionRewritingHook._warn_already_imported = lambda *_: None
    gc.freeze()


def leave() -> None:
    """Notes which libraries the tests needed, and skips the slow teardown of the interpreter."""
    if not os.path.exists(LEARNED):
        modules = [(name, getattr(module, "__dict__", {}).get("__file__") or "") for name, module in list(sys.modules.items())]
        names = [name for name, path in modules if path and not is_project(name, path) and "__main__" not in name]
        with open(LEARNED, "w") as file:
            file.write("\n".join(names))
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(0)


def serve(program: str) -> None:
    """Returns in a fresh child for each line on standard input, which then starts as the command asked."""
    preload(["json", "unittest"] + ([] if program == "unittest" else ["pytest"]))
    has_learned = False
    while os.read(0, 1):
        if not has_learned and os.path.exists(LEARNED):
            has_learned = True
            preload(lines(LEARNED))
        child = os.fork()
        if child == 0:
            return begin()
        hook.emit("exited", code=os.waitpid(child, 0)[1] >> 8)
    os._exit(0)


def begin() -> None:
    import importlib

    os.setsid()
    hook.read_plan()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    importlib.invalidate_caches()
    runner = os.getpid()
    atexit.register(lambda: leave() if os.getpid() == runner else None)
    hook.emit("forked", pid=runner)
