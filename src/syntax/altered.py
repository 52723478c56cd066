"""Gives another value of the same type and truth, so that only a test of the value itself can tell."""

import builtins
import copy
import datetime
import enum
import re
from collections.abc import Iterator
from typing import Any


def altered(value: Any, gently: bool, depth: int = 0) -> Any:
    def inner(item: Any) -> Any:
        return altered(item, gently, depth + 1) if depth < 3 and item is not None else item

    if value is None or value is NotImplemented:
        return 1
    if isinstance(value, bool):
        return not value
    if isinstance(value, enum.Enum):
        return next((other for other in type(value) if other is not value), None)
    if isinstance(value, str):
        return value + "~" if gently else "~" * (len(value) % 2 + 2)
    if isinstance(value, (bytes, bytearray)):
        return value + b"~" if gently else type(value)(b"~" * (len(value) % 2 + 2))
    if isinstance(value, (datetime.date, datetime.timedelta)):
        return value + datetime.timedelta(days=400)
    if isinstance(value, type) or hasattr(value, "__await__") or type(value).__name__.endswith("ContextManager"):
        return value if depth else None
    if hasattr(type(value), "__abs__"):
        return value + 1 if gently else value + abs(value) + 3
    if isinstance(value, tuple):
        items = [inner(item) for item in value]
        if hasattr(value, "_fields"):
            return type(value)(*items)
        return value + (value[-1:] or (1,)) if gently or not items else tuple(items)
    if isinstance(value, list):
        items = value if gently else [inner(item) for item in value]
        return items + (items[-1:] or [1])
    if isinstance(value, (set, frozenset)):
        return (value if gently else type(value)()) | {"~"}
    if isinstance(value, dict):
        other = copy.copy(value)
        other.update({"~": 1} if gently or not value else {key: inner(item) for key, item in value.items()})
        return other
    if isinstance(value, re.Pattern):
        return re.compile("(?!)" if isinstance(value.pattern, str) else b"(?!)")
    if isinstance(value, Iterator) and not depth and not hasattr(value, "read"):
        return stream(value, gently)
    if hasattr(value, "__fspath__") and hasattr(value, "parent"):
        return value / "~"
    if callable(value) and hasattr(value, "__name__"):
        return value if depth else lambda *args, **kwargs: altered(value(*args, **kwargs), gently)
    if gently and not depth:
        return object()
    other = with_other_fields(value, inner)
    return value if other is None and depth else other


def stream(items: "Iterator[Any]", gently: bool) -> "Iterator[Any]":
    item = 1
    for item in items:
        yield item if gently else altered(item, gently, 1)
    yield item


def with_other_fields(value: Any, inner: Any) -> Any:
    slots = [name for kind in type(value).__mro__ for name in getattr(kind, "__slots__", ())]
    names = [name for name in [*getattr(value, "__dict__", ()), *slots] if name[:2] != "__" and hasattr(value, name)]
    try:
        other = copy.copy(value)
        if other is value or not names:
            return None
        for name in names:
            object.__setattr__(other, name, inner(getattr(value, name)))
    except Exception:  # noqa: BLE001  An object may refuse to be copied in any way it likes.
        return None
    return other


builtins.__dict__["wouldfail_altered"] = altered
