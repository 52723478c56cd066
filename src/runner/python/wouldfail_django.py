"""What Django's test runner does around unittest: loading the project, test databases and worker processes."""

from __future__ import annotations

import os
import sys
from typing import Any, Callable

import wouldfail_hook as hook
from wouldfail_hook import plan

# A scratch tree's hooks are in a folder that bears its number.
TREE = os.path.basename(os.path.dirname(hook.HOME))


def unittest_hook() -> Any:
    import unittest  # noqa: F401  Its hook is loaded with it.

    return sys.modules["wouldfail_unittest"]


def attach(_django: Any) -> None:
    hook.after_import["django.core.management"] = record_command
    hook.after_import["django.test.utils"] = separate_databases
    hook.after_import["django.test.runner"] = narrow


def record_command(management: Any) -> None:
    execute = management.ManagementUtility.execute

    def execute_recorded(utility: Any) -> None:
        if utility.argv[1:2] == ["test"]:
            unittest_hook().run_program(lambda: execute(utility))
        else:
            execute(utility)

    management.ManagementUtility.execute = execute_recorded


def separate_databases(utils: Any) -> None:
    """Trees run side by side, and a run that is killed leaves its database behind. pytest-django comes here too."""
    set_up = utils.setup_databases

    def set_up_own(verbosity: int, interactive: bool, *arguments: Any, **options: Any) -> Any:
        # A kept database may be the only one that the user has a right to.
        if TREE != "0" or not options.get("keepdb"):
            are_own = [make_own(connection) for connection in utils.connections.all()]
            interactive = interactive and not all(are_own)
        return set_up(verbosity, interactive, *arguments, **options)

    utils.setup_databases = set_up_own


def make_own(connection: Any) -> bool:
    """Whether its test database is now this tree's alone, and so can be replaced without asking."""
    if connection.vendor not in ("postgresql", "mysql", "sqlite"):
        return False
    name, suffix = str(connection.creation._get_test_db_name()), f"_wouldfail_{TREE}"
    is_in_memory = connection.vendor == "sqlite" and connection.creation.is_in_memory_db(name)
    if not is_in_memory and not name.endswith(suffix):
        connection.settings_dict["TEST"]["NAME"] = name + suffix
    return True


def narrow(module: Any) -> None:
    tests, build = unittest_hook(), module.DiscoverRunner.build_suite
    find_databases = getattr(module.DiscoverRunner, "get_databases", None)

    def build_for_one_process(runner: Any, *arguments: Any, **options: Any) -> Any:
        if not tests.is_outermost() or not tests.narrows():
            return build(runner, *arguments, **options)
        runner.parallel = 1
        suite = build(runner, *arguments, **options)
        # Tests that empty the database have to come last.
        suite.keeps_its_order = True
        return suite

    def find_needed_databases(runner: Any, suite: Any) -> Any:
        if getattr(suite, "keeps_its_order", False):
            chosen = tests.chosen(suite)
            # With no test database, a test that does not say which it uses would reach the real one.
            if all(getattr(test, "databases", None) == set() for test in chosen):
                suite._tests = chosen
        return find_databases and find_databases(runner, suite)

    module.DiscoverRunner.build_suite, module.DiscoverRunner.get_databases = build_for_one_process, find_needed_databases
    for name in ("addError", "addFailure", "addSubTest"):
        setattr(module.RemoteTestResult, name, unless_edited(getattr(module.RemoteTestResult, name)))


def unless_edited(tell_parent: Callable[..., None]) -> Callable[..., None]:
    """A worker reports for itself, and a failure that it cannot pickle for its parent would end the whole run."""
    return lambda *arguments: None if plan["edited"] else tell_parent(*arguments)
