"""Loaded into every Python process of a test run. It records and selects, and decides nothing.

It imports as little as it can at start-up, and runs on Python 3.7 and later.
"""

from __future__ import annotations

import os
import sys
from _frozen_importlib_external import SourceFileLoader  # type: ignore[import-not-found,unused-ignore]
from itertools import compress

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType, TracebackType
    from typing import Any, Callable

HOME = os.path.dirname(os.path.abspath(__file__))
STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep
LINTERS = ("flake8", "black", "isort", "mypy", "pylint", "pyflakes", "pycodestyle", "pydocstyle", "pyright", "ruff")
COVERAGE_REPORTS = {"report", "html", "xml", "json", "lcov", "annotate", "combine"}

plan: dict[str, Any] = {}
watched: dict[str, list[dict[str, Any]]] = {}
after_import: dict[str, Callable[[Any], None]] = {}
before_import: list[Callable[[str, str], None]] = []
hits: Any = None
session = ""


def read_plan() -> None:
    """The plan is also a Python literal, so that reading it needs no json module."""
    with open(os.path.join(HOME, "plan.json"), encoding="utf-8") as file:
        plan.update(eval(file.read(), {"true": True, "false": False, "null": None}))
    watched.clear()
    for source in plan["watched"]:
        watched.setdefault(os.path.basename(source["path"]), []).append(source)


def emit(event: str, **fields: Any) -> None:
    from json.encoder import JSONEncoder

    line = JSONEncoder().encode({event: fields}) + "\n"
    log = os_open(plan["events"], os.O_WRONLY | os.O_APPEND)
    os_write(log, line.encode())
    os_close(log)


# Tests patch these, and the hook must keep working while they do.
os_open, os_write, os_close, os_access, os_replace = os.open, os.write, os.close, os.access, os.replace
open_file, real_path = open, os.path.realpath


def is_dependency(path: str) -> bool:
    return "site-packages" in path or "dist-packages" in path


def in_scratch(path: str) -> str:
    """The scratch tree's counterpart of a path in the checkout."""
    for origin in plan["origins"]:
        if path == origin or path.startswith(origin + os.sep):
            moved: str = plan["root"] + path[len(origin) :]
            return moved if os_access(moved, os.F_OK) else path
    return path


def contents(path: str) -> bytes | None:
    try:
        with open_file(path, "rb") as file:
            return file.read().replace(b"\r\n", b"\n")
    except OSError:
        return None


def watched_as(name: str, path: str) -> dict[str, Any] | None:
    """The changed file that a module is, or is an installed copy of."""
    stem = os.path.basename(path)
    for file in watched.get(stem, []):
        own = os.path.join(plan["root"], file["path"])
        if real_path(path) == own:
            return dict(file)
        is_namesake = (os.sep + file["path"]).endswith(os.sep + os.sep.join(path.split(os.sep)[-depth_of(name, stem) :]))
        is_other_file = real_path(path)[len(plan["root"]) + 1 :] in plan["namesakes"]
        if is_namesake and not is_other_file and name.split(".")[0] in plan["packages"] and (is_dependency(path) or not path.startswith(STANDARD_LIBRARY)):
            if contents(path) in (contents(own), contents(os.path.join(plan["origins"][0], file["path"]))):
                return dict(file)
            emit("elsewhere", path=file["path"], copy=path)
    return None


def depth_of(name: str, stem: str) -> int:
    return name.count(".") + 1 + (stem == "__init__.py")


def shared_hits(fresh: bool = False) -> Any:
    """One byte per probe, mapped from a file, so that a child process marks them for the test that started it."""
    global hits
    if hits is None or fresh:
        import builtins
        import mmap

        if fresh or "WOULDFAIL_HITS" not in os.environ:
            os.environ["WOULDFAIL_HITS"] = os.path.join(plan["scratch"], f"hits-{os.getpid()}")
        file = os_open(os.environ["WOULDFAIL_HITS"], os.O_RDWR | os.O_CREAT)
        os.ftruncate(file, plan["probes"] + 1)
        earlier, hits = hits, mmap.mmap(file, 0)
        os_close(file)
        if earlier is not None:
            hits[:] = earlier[:]
        builtins.__dict__["__wouldfail__"] = hits
    return hits


def take_hits() -> list[int]:
    if not plan["probes"] or hits is None or hits.find(b"\1", 0) < 0:
        return []
    seen = list(compress(range(len(hits)), hits[:]))
    hits[:] = bytes(len(hits))
    return seen


def with_probes(path: str, probes: list[list[int]]) -> CodeType:
    import ast

    with open_file(path, "rb") as file:
        tree = ast.parse(file.read(), path)
    wanted = {line: index for index, line in probes}
    parents: list[Any] = [tree]
    for parent in parents:
        for field in ("body", "orelse", "finalbody", "handlers", "cases"):
            block = getattr(parent, field, [])
            parents += block
            if not isinstance(parent, ast.ClassDef) and field not in ("handlers", "cases"):
                block[:] = [node for statement in block for node in probed(statement, wanted)]
    shared_hits()
    code: CodeType = compile(tree, path, "exec", dont_inherit=True)
    return code


def compiled(path: str) -> Any:
    """An edit is run more than once, so its code is kept by content, where it cannot push out the file's own bytecode."""
    import _imp
    import marshal

    with open_file(path, "rb") as file:
        source = file.read()
    key = _imp.source_hash(0, sys.version.encode() + os.fsencode(path) + bytes([sys.flags.optimize]) + source)
    slot = os.path.join(HOME, f"code-{key[0] % 32}")
    if os_access(slot, os.F_OK):
        with open_file(slot, "rb") as file:
            if file.read(len(key)) == key:
                return marshal.loads(file.read())
    code = compile(source, path, "exec", dont_inherit=True)
    with open_file(f"{slot}-{os.getpid()}", "wb") as draft:
        draft.write(key + marshal.dumps(code))
    os_replace(draft.name, slot)
    return code


def probed(statement: Any, wanted: dict[int, int]) -> list[Any]:
    import ast

    line = min(node.lineno for node in [statement, *getattr(statement, "decorator_list", [])])
    if line not in wanted or getattr(statement, "module", "") == "__future__":
        return [statement]
    at: Any = {"lineno": line, "end_lineno": line, "col_offset": 0, "end_col_offset": 0}
    index: Any = ast.Constant(wanted[line], **at)
    index = index if sys.version_info >= (3, 9) else ast.Index(index)  # type: ignore[attr-defined,call-arg,unused-ignore]
    slot = ast.Subscript(ast.Name("__wouldfail__", ast.Load(), **at), index, ast.Store(), **at)
    return [ast.Assign([slot], ast.Constant(1, **at), **at), statement]


def patch_loading() -> None:
    """Makes every import of the project, from the checkout or from an installed copy, run the scratch tree's code."""
    bootstrap: Any = sys.modules["_frozen_importlib"]
    find_spec, get_code, set_data = bootstrap._find_spec, SourceFileLoader.get_code, SourceFileLoader.set_data

    def find_in_scratch(name: str, path: Any, target: Any = None) -> Any:
        spec = find_spec(name, path, target)
        if spec is None:
            return None
        origin = spec.origin if spec.has_location else ""
        for listener in before_import:
            listener(name, origin)
        if origin and in_scratch(origin) != origin and hasattr(spec.loader, "path"):
            spec.origin = spec.loader.path = in_scratch(origin)
            spec.cached = None
            if spec.submodule_search_locations:
                spec.submodule_search_locations = [in_scratch(folder) for folder in spec.submodule_search_locations]
        if name in after_import and type(spec.loader) is SourceFileLoader:
            run, then = spec.loader.exec_module, after_import[name]
            vars(spec.loader)["exec_module"] = lambda module: (run(module), then(module))
        return spec

    def get_scratch_code(loader: Any, name: str) -> Any:
        file = watched_as(name, loader.path)
        if file is None:
            return get_code(loader, name)
        own = os.path.join(plan["root"], file["path"])
        if plan["records"]:
            emit("loaded", path=file["path"], probed=bool(plan["probes"]))
        if plan["probes"]:
            return with_probes(own, file["probes"])
        return compiled(own)

    def set_data_outside_checkout(loader: Any, path: str, data: bytes, **options: Any) -> None:
        if not any(real_path(path).startswith(origin + os.sep) for origin in plan["origins"]):
            set_data(loader, path, data, **options)

    bootstrap._find_spec = find_in_scratch
    if "importlib.util" in sys.modules:
        sys.modules["importlib.util"].__dict__["_find_spec"] = find_in_scratch
    SourceFileLoader.get_code = get_scratch_code  # type: ignore[method-assign,assignment,unused-ignore]
    SourceFileLoader.set_data = set_data_outside_checkout  # type: ignore[method-assign,assignment,unused-ignore]


def patch_subprocess(module: Any) -> None:
    """A Python child with an environment of its own would load the checkout through an editable install."""
    start = module.Popen.__init__

    def start_with_hook(self: Any, *arguments: Any, **options: Any) -> None:
        command, given = arguments[0] if arguments else options.get("args"), options.get("env")
        program = str(command[0] if isinstance(command, (list, tuple)) and command else command)
        if given is not None and program.startswith(os.path.dirname(sys.executable)) and all(type(key) is str for key in given):
            inherited = {key: value for key, value in os.environ.items() if key.startswith("WOULDFAIL_")}
            path = [part for part in given.get("PYTHONPATH", "").split(os.pathsep) if part and part != HOME]
            options["env"] = {**inherited, **given, "PYTHONPATH": os.pathsep.join([HOME, *path])}
        start(self, *arguments, **options)

    module.Popen.__init__ = sys.modules["functools"].wraps(start)(start_with_hook) if "functools" in sys.modules else start_with_hook


def patch_difflib(module: Any) -> None:
    """Wording the difference between two long values can take a runner minutes, which would pass for a hang."""
    ndiff = module.ndiff

    def quick_ndiff(a: Any, b: Any, *arguments: Any, **options: Any) -> Any:
        is_message = plan["edited"] and str(sys._getframe(1).f_globals.get("__name__")).startswith(("unittest.", "_pytest."))
        is_long = is_message and (len(a) + len(b) > 60 or sum(map(len, [*a, *b])) > 2000)
        return iter(()) if is_long else ndiff(a, b, *arguments, **options)

    module.ndiff = quick_ndiff


def hide_from_coverage(module: Any) -> None:
    """With no `source`, coverage.py would count the hooks towards the project's threshold."""
    read = module.read_coverage_config

    def read_with_omission(*arguments: Any, **options: Any) -> Any:
        config = read(*arguments, **options)
        config.run_omit = [*(config.run_omit or []), os.path.join(HOME, "*")]
        return config

    module.read_coverage_config = read_with_omission


def describe(error: BaseException, trace: TracebackType | None = None) -> list[dict[str, Any]]:
    """An exception as plain facts; a group gives one entry per member."""
    members = getattr(error, "exceptions", None)
    if isinstance(members, tuple) and type(error).__name__.endswith("Group"):
        return [fault for member in members[:5] for fault in describe(member)]
    frames, swallowed = [], {}
    trace = trace or error.__traceback__
    while trace is not None:
        code = trace.tb_frame.f_code
        frames.append({"file": code.co_filename, "line": trace.tb_lineno, "function": code.co_name})
        swallowed.update(swallowed_in(trace.tb_frame.f_locals))
        trace = trace.tb_next
    context = error.__cause__ or error.__context__
    try:
        message = str(error)[:1500]
    except Exception:  # noqa: BLE001  The project's own __str__ may be what is broken.
        message = ""
    types = [kind.__name__ for kind in type(error).__mro__[:-2]]
    facts = {"types": types, "message": message, "frames": frames[-40:], "swallowed": swallowed}
    return [{"runner": "python", **facts, "context": type(context).__name__ if context else ""}]


def swallowed_in(variables: dict[str, Any]) -> dict[str, str]:
    """The variables that hold the result of a command which was run in this process and raised, as click's runner gives."""
    results = {name: value for name, value in list(variables.items()) if type(value).__name__ == "Result" and hasattr(value, "exc_info")}
    return {name: type(it.exception).__name__ for name, it in results.items() if isinstance(getattr(it, "exception", None), Exception)}


def finish_test(test: str, status: str, seconds: float, faults: list[dict[str, Any]], reach: list[int]) -> bool:
    """Reports a result, and says whether the run should stop there."""
    if plan["edited"] and os_access(crash_note(), os.F_OK):
        import json

        faults = faults and json.loads(contents(crash_note()) or b"[]")
        os_replace(crash_note(), crash_note() + ".read")
    receipt = os.path.join(plan["scratch"], f"seen-{os.getpid()}-{os.urandom(4).hex()}") if faults and plan["stops"] else None
    emit("end", id=test, status=status, seconds=seconds, faults=faults, reach=reach, receipt=receipt)
    if receipt:
        import select

        for _ in range(3000):
            if os_access(receipt, os.F_OK):
                break
            select.select([], [], [], 0.001)
    return should_stop()


def crash_note() -> str:
    return os.path.join(plan["scratch"], "crash-" + (session or os.environ.get("WOULDFAIL_INSIDE", "")))


def note_crashes() -> None:
    """A test that asserts on a child that died of an exception has only passed that exception on."""
    show, note = sys.excepthook, crash_note()

    def note_and_show(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        import json

        with open_file(note, "w") as file:
            json.dump(describe(error), file)
        show(kind, error, trace)

    sys.excepthook = note_and_show


def should_stop() -> bool:
    return bool(plan["stops"]) and os_access(os.path.join(plan["scratch"], "stop"), os.F_OK)


def begin_session(is_worker: bool = False) -> bool:
    """False for a test runner that a test started: its results are that test's business."""
    global session
    if "WOULDFAIL_INSIDE" in os.environ and not is_worker:
        return False
    session = os.environ["WOULDFAIL_INSIDE"] = str(os.getpid())
    if plan["probes"]:
        shared_hits(fresh=True)
    emit("session")
    return True


def end_session() -> None:
    emit("outside", reach=take_hits())
    os.environ.pop("WOULDFAIL_INSIDE", None)
    emit("done")


def command_line() -> list[str]:
    if hasattr(sys, "orig_argv"):
        return list(sys.orig_argv)
    return (contents("/proc/self/cmdline") or b"").decode(errors="replace").split("\0")


def program_name() -> str:
    """The module or script that this process runs."""
    words = [word for word in command_line()[1:] if word == "-c" or not word.startswith("-")]
    return os.path.basename(words[0]) if words else ""


def reports_coverage() -> bool:
    """A report takes seconds, and a threshold that a few tests miss would end a compound command."""
    words = [os.path.basename(word) for word in command_line()]
    return not COVERAGE_REPORTS.isdisjoint(words[words.index("coverage") + 1 :][:1])


def load(name: str, path: str = "") -> Any:
    """A module by its file, by default a sibling of this one, wherever sys.path has moved on to."""
    module = sys.modules[name] = type(sys)(name)
    module.__file__ = path or os.path.join(HOME, name + ".py")
    SourceFileLoader(name, module.__file__).exec_module(module)
    return module


def install() -> None:
    if plan:
        return
    read_plan()
    program = program_name()
    is_outermost = "WOULDFAIL_INSIDE" not in os.environ
    if plan["edited"] and is_outermost and program in LINTERS:
        os._exit(0)
    is_experiment = plan["edited"] or plan["tests"] is not None or plan["written"] is not None
    if is_experiment and is_outermost and program == "coverage" and reports_coverage():
        os._exit(0)
    if plan["edited"] and not is_outermost:
        note_crashes()
    sys.path[:] = [in_scratch(entry) for entry in sys.path]
    after_import["difflib"] = patch_difflib
    patch_loading()
    after_import["_pytest.config"] = lambda module: load("wouldfail_pytest").attach(module)
    after_import["unittest"] = lambda module: load("wouldfail_unittest").attach(module)
    after_import["django"] = lambda module: load("wouldfail_django").attach(module)
    after_import["subprocess"] = patch_subprocess
    after_import["coverage.config"] = hide_from_coverage
    for name, attach in list(after_import.items()):
        if name in sys.modules:
            attach(sys.modules[name])
    if plan["serves"] and is_outermost and program in ("pytest", "py.test", "unittest"):
        load("wouldfail_warm").serve(program)
    if plan["tracks_reads"]:
        load("wouldfail_reads").track()
