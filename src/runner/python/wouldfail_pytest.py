"""The pytest plugin: records each result, and narrows the run to the chosen tests."""

from __future__ import annotations

import os
import sys
from time import perf_counter
from typing import Any, Callable, Iterator, TypeVar

import wouldfail_hook as hook
from wouldfail_hook import plan

Hook = TypeVar("Hook")


def attach(config_module: Any) -> None:
    create = config_module.PytestPluginManager.__init__

    def create_with_recorder(manager: Any, *arguments: Any, **options: Any) -> None:
        create(manager, *arguments, **options)
        if not Recorder.active:
            manager.register(Recorder(), "wouldfail")

    config_module.PytestPluginManager.__init__ = create_with_recorder


def marked(**options: bool) -> Callable[[Hook], Hook]:
    """What pytest.hookimpl does. pytest is still being imported when this module loads."""

    def mark(function: Hook) -> Hook:
        function.__dict__["pytest_impl"] = options
        return function

    return mark


class Recorder:
    active = False

    def __init__(self) -> None:
        self.recording = False
        self.prefix = ""
        self.ranks = {test: rank for rank, test in enumerate(plan["tests"] or [])}
        # For each chosen file, the classes and functions to collect from it; none stands for all.
        self.names: dict[str, set[str]] = {file["path"]: set(file["names"]) for file in plan["written"] or []}
        for test in self.ranks:
            path, *names = test.split("[")[0].split("::")
            self.names.setdefault(path, set()).update(names)
        self.narrows = plan["tests"] is not None or plan["written"] is not None
        self.faults: list[dict[str, Any]] = []
        self.reach: list[int] = []
        self.status = "passed"

    def name_of(self, node: Any) -> str:
        return str(self.prefix + node.nodeid).replace(plan["root"], "<root>")

    def path_of(self, path: Any) -> str:
        return os.path.relpath(str(path), plan["root"])

    @marked(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: Any) -> Iterator[None]:
        self.recording = hook.begin_session(is_worker="execnet" in sys.modules and "PYTEST_CURRENT_TEST" not in os.environ)
        Recorder.active = self.recording
        if self.recording and (plan["edited"] or self.narrows):
            early_config.known_args_namespace.no_cov = True
            early_config.known_args_namespace.no_cov_should_warn = False
        outcome: Any = yield
        if self.recording and outcome.excinfo:
            error = outcome.excinfo[1]
            hook.emit("broken", faults=hook.describe(error.__cause__ or error))
            self.finish()

    @marked(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: Any) -> Iterator[None]:
        if not self.recording:
            yield
            return
        folder = self.path_of(config.rootdir)
        self.prefix = "" if folder == "." else folder + "/"
        is_experiment = plan["edited"] or self.narrows
        if is_experiment:
            config.option.maxfail = 0
            config.option.continue_on_collection_errors = True
            config.option.no_cov = True
            config.option.no_cov_should_warn = False
        if self.narrows:
            config.option.numprocesses, config.option.dist = 0, "no"
        if plan["edited"]:
            shorten_failures(sys.modules["_pytest.nodes"].Node)
        outcome: Any = yield
        self.finish()
        if is_experiment and not outcome.excinfo and outcome.get_result() in (0, 1, 2, 5):
            # The rest of a compound command still has to run, unless this run has its answer.
            outcome.force_result(int(hook.should_stop()))

    def finish(self) -> None:
        hook.end_session()
        self.recording = Recorder.active = False

    def ignores(self, path: Any) -> bool | None:
        name = self.path_of(path)
        is_wanted = name == "." or name.endswith("__init__.py") or any((file + "/").startswith(name + "/") for file in self.names)
        return True if self.recording and self.narrows and not is_wanted else None

    if tuple(getattr(sys.modules["_pytest._version"], "version_tuple", (6,))) >= (7,):

        @marked(tryfirst=True)
        def pytest_ignore_collect(self, collection_path: Any) -> bool | None:
            return self.ignores(collection_path)

    @marked(tryfirst=True)
    def pytest_pycollect_makeitem(self, collector: Any, name: str) -> list[Any] | None:
        names = self.names.get(self.name_of(collector).split("::")[0])
        return [] if self.recording and self.narrows and (names is None or (names and name not in names)) else None

    @marked(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> Iterator[None]:
        yield
        if self.recording and plan["tests"] is not None:
            chosen = [item for item in items if self.name_of(item) in self.ranks]
            items[:] = sorted(chosen, key=lambda item: self.ranks[self.name_of(item)])
        elif self.recording and plan["written"] is not None:
            items[:] = [item for item in items if self.is_written(self.name_of(item))]

    def is_written(self, test: str) -> bool:
        path, *names = test.split("[")[0].split("::")
        return path in self.names and (not self.names[path] or names[-1] in self.names[path])

    @marked(hookwrapper=True)
    def pytest_make_collect_report(self) -> Iterator[None]:
        outcome: Any = yield
        report = outcome.get_result()
        if self.recording and report.failed:
            error = getattr(getattr(report, "call", None), "excinfo", None)
            faults = hook.describe(error.value.__cause__ or error.value) if error else []
            hook.emit("broken", faults=faults or [{"runner": "python", "message": str(report.longrepr)[-1500:]}])

    @marked(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Iterator[None]:
        is_shared = self.recording and fixturedef.scope != "function"
        self.reach += hook.take_hits() if is_shared else []
        yield
        shared = hook.take_hits() if is_shared else []
        if shared:
            self.reach += shared
            hook.emit("outside", reach=shared)

    @marked(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: Any) -> Iterator[None]:
        if not self.recording:
            yield
            return
        earlier = hook.take_hits()
        if earlier:
            hook.emit("outside", reach=earlier)
        self.faults, self.reach, self.status = [], [], "passed"
        test = self.name_of(item)
        hook.emit("start", id=test)
        started = perf_counter()
        outcome: Any = yield
        status = "failed" if outcome.excinfo else self.status
        if hook.finish_test(test, status, perf_counter() - started, self.faults, self.reach + hook.take_hits()):
            item.session.shouldfail = "wouldfail has its answer"

    @marked(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call: Any) -> Iterator[None]:
        outcome: Any = yield
        report = outcome.get_result()
        if not self.recording:
            return
        if call.when == "setup":
            # A plugin that reruns failed tests starts over.
            self.faults, self.status = [], "passed"
        if report.failed:
            self.status = "failed"
            self.faults += hook.describe(call.excinfo.value)[:5] if call.excinfo and len(self.faults) < 10 else []
        elif report.skipped and self.status == "passed" and (call.when != "call" or not is_subtest()):
            self.status = "skipped"


def shorten_failures(node_class: Any) -> None:
    """Rendering a traceback costs more than most tests do. Style "line" is how pytest reads why a module skipped itself."""
    render = node_class._repr_failure_py
    node_class._repr_failure_py = lambda node, error, style=None: render(node, error, style) if style == "line" else error.exconly()


def is_subtest() -> bool:
    """A skipped subtest does not make its test a skipped one."""
    frame: Any = sys._getframe()
    while frame is not None and frame.f_code.co_name not in ("addSubTest", "_addSubTest", "__exit__"):
        frame = frame.f_back
    return frame is not None
