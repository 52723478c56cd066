"""Records unittest's results, and narrows its run to the chosen tests."""

from __future__ import annotations

import os
import sys
from time import perf_counter
from typing import Any, Callable, Iterator

import wouldfail_hook as hook
from wouldfail_hook import plan


class Recorder:
    """Follows the outermost suite's result alone: a test may run suites of its own."""

    def __init__(self) -> None:
        self.result: Any = None
        self.test: Any = None
        self.status = "passed"
        self.faults: list[dict[str, Any]] = []
        self.started = 0.0

    def startTest(self, test: Any) -> None:
        earlier = hook.take_hits()
        if earlier:
            hook.emit("outside", reach=earlier)
        self.test, self.status, self.faults, self.started = test, "passed", [], perf_counter()
        hook.emit("start", id=test.id())

    def stopTest(self, test: Any) -> None:
        if test is not self.test:
            return
        self.test = None
        if is_load_failure(test):
            hook.emit("broken", faults=self.faults)
        if hook.finish_test(test.id(), self.status, perf_counter() - self.started, self.faults, hook.take_hits()):
            self.result.shouldStop = True

    def addError(self, _test: Any, error: Any) -> None:
        faults = hook.describe(error[1], error[2])
        if self.test is None:
            hook.emit("broken", faults=faults)
        else:
            self.status = "failed"
            self.faults += faults if len(self.faults) < 10 else []

    addFailure = addError

    def addSubTest(self, test: Any, _subtest: Any, error: Any) -> None:
        if error is not None:
            self.addError(test, error)

    def addSkip(self, test: Any, _reason: Any = None) -> None:
        if test is self.test and self.status == "passed":
            self.status = "skipped"

    addExpectedFailure = addSkip

    def addUnexpectedSuccess(self, _test: Any) -> None:
        self.status = "failed"


def is_load_failure(test: Any) -> bool:
    return type(test).__name__ == "_FailedTest"


def flattened(suite: Any) -> Iterator[Any]:
    for member in suite:
        if hasattr(member, "id"):
            yield member
        else:
            yield from flattened(member)


def chosen(suite: Any) -> list[Any]:
    tests = list(flattened(suite))
    if plan["tests"] is not None:
        ranks = {test: rank for rank, test in enumerate(plan["tests"])}
        wanted = [test for test in tests if test.id() in ranks or is_load_failure(test)]
        return wanted if getattr(suite, "keeps_its_order", False) else sorted(wanted, key=lambda test: ranks.get(test.id(), -1))
    names = {os.path.join(plan["root"], file["path"]): file["names"] for file in plan["written"]}

    def is_written(test: Any) -> bool:
        written = names.get(os.path.abspath(getattr(sys.modules.get(type(test).__module__), "__file__", None) or ""))
        return written is not None and (not written or test.id().split(".")[-1] in written)

    return [test for test in tests if is_written(test)]


def narrows() -> bool:
    return plan["tests"] is not None or plan["written"] is not None


def is_outermost() -> bool:
    return "WOULDFAIL_INSIDE" not in os.environ


def run_program(run: Callable[[], None]) -> None:
    """A program that loads tests, runs them and exits. Its failure to load them is a result too."""
    if not is_outermost():
        return run()
    try:
        return run()
    except SystemExit as ending:
        if ending.code and ending.__context__ is not None:
            report_broken(ending.__context__)
        elif (plan["edited"] or narrows()) and ending.code in (0, 1, 5):
            # The rest of a compound command still has to run, unless this run has its answer.
            sys.exit(int(hook.should_stop()))
        raise
    except Exception as error:
        report_broken(error)
        raise


def report_broken(error: BaseException) -> None:
    hook.begin_session()
    hook.emit("broken", faults=hook.describe(error))
    hook.end_session()


def attach(unittest: Any) -> None:
    recorder = Recorder()
    run_suite, start_program = unittest.TestSuite.run, unittest.TestProgram.__init__

    def relay(result: Any, name: str) -> None:
        original = getattr(result, name)

        def both(*arguments: Any) -> Any:
            getattr(recorder, name)(*arguments)
            return original(*arguments)

        setattr(result, name, both)

    def run_recorded(suite: Any, result: Any, *arguments: Any, **options: Any) -> Any:
        if recorder.result is not None or not hook.begin_session():
            return run_suite(suite, result, *arguments, **options)
        recorder.result = result
        relayed = [name for name in vars(Recorder) if not name.startswith("_") and hasattr(result, name)]
        for name in relayed:
            relay(result, name)
        if hook.should_stop():
            suite._tests = []
        elif narrows():
            suite._tests = chosen(suite)
        if plan["edited"] or narrows():
            result.failfast = False
        try:
            return run_suite(suite, result, *arguments, **options)
        finally:
            recorder.result = None
            for name in relayed:
                delattr(result, name)
            hook.end_session()

    def start_recorded(*arguments: Any, **options: Any) -> None:
        run_program(lambda: start_program(*arguments, **options))

    unittest.TestSuite.run, unittest.TestProgram.__init__ = run_recorded, start_recorded
