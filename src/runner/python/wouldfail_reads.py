"""Records which of the project's files a run opens or lists, so that a remembered verdict can depend on just those."""

from __future__ import annotations

import os
import sys
from typing import Any

import wouldfail_hook as hook
from wouldfail_hook import plan

# These list folders to find modules and tests, which the list of files already accounts for.
FINDERS = ("importlib", "_pytest", "unittest/loader", "pkg_resources")
LISTERS = ("pathlib", "glob.py", "os.py", "<frozen os>")
SPAWNS = ("os.system", "os.exec", "os.posix_spawn", "os.spawn", "subprocess.Popen")


def track() -> None:
    if not hasattr(sys, "addaudithook"):
        hook.emit("read", path=None)
        return
    seen: set[Any] = set()
    opened: set[str] = set()
    root = plan["root"] + os.sep
    watched = {"open", "os.listdir", "os.scandir", "sqlite3.connect", "ctypes.dlopen", *SPAWNS}

    def note(path: str | None) -> None:
        if path not in seen:
            seen.add(path)
            hook.emit("read", path=path)

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if event not in watched:
            return
        target = arguments[0]
        if event == "open" and type(target) is str and target.startswith(os.sep):
            # Resolving a path costs more than opening it does.
            if target in opened:
                return
            opened.add(target)
        if event in SPAWNS:
            # Another program may read anything. A Python child reports for itself.
            if str(target) != sys.executable:
                note(None)
        elif isinstance(target, (str, os.PathLike)) and hook.is_dependency(str(target)):
            # An installed copy of the project stands for files that cannot be named from here.
            if str(target).rsplit("-packages/", 1)[-1].split("/")[0].split(".")[0] in plan["packages"]:
                note(None)
        elif isinstance(target, (str, bytes, os.PathLike)):
            path = hook.in_scratch(os.path.abspath(os.fsdecode(target)))
            if (path + os.sep).startswith(root):
                if event not in ("os.listdir", "os.scandir"):
                    # A link counts, and so does what it leads to.
                    for form in {path, hook.real_path(path)}:
                        note(source_of(form)[len(root) :] if form.startswith(root) else path[len(root) :])
                elif not is_finder(sys._getframe(1)):
                    note(path[len(root) :] + "/")

    sys.addaudithook(audit)
    hook.emit("tracking")


def source_of(path: str) -> str:
    folder, name = os.path.split(path)
    return os.path.join(os.path.dirname(folder), name.split(".")[0] + ".py") if folder.endswith("__pycache__") else path


def is_finder(frame: Any) -> bool:
    while frame.f_back is not None and any(lister in frame.f_code.co_filename for lister in LISTERS):
        frame = frame.f_back
    return any(finder in frame.f_code.co_filename for finder in FINDERS)
