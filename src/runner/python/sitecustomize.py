"""Starts the hook, then the sitecustomize module that this one hides."""

import os
import sys

if sys.version_info >= (3, 7):  # noqa: UP036  An older Python may be on the way to the tests.
    from importlib.machinery import PathFinder

    import wouldfail_hook

    others = [entry for entry in sys.path if os.path.abspath(entry) != wouldfail_hook.HOME]
    hidden = PathFinder.find_spec("sitecustomize", others)
    if hidden is not None and hidden.origin is not None:
        wouldfail_hook.load("sitecustomize_of_the_system", hidden.origin)
    wouldfail_hook.install()
