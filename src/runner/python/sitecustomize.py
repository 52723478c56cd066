"""Starts the hook, then the sitecustomize module that this one hides."""

import os
import sys

if sys.version_info >= (3, 7):
    from importlib.machinery import PathFinder

    import wouldfail_hook

    others = [entry for entry in sys.path if os.path.abspath(entry) != wouldfail_hook.HOME]
    hidden = PathFinder.find_spec("sitecustomize", others)
    if hidden is not None and hidden.origin is not None:
        with open(hidden.origin, "rb") as source:
            exec(compile(source.read(), hidden.origin, "exec"), {"__name__": "sitecustomize", "__file__": hidden.origin})
    wouldfail_hook.install()
