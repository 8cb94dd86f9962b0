# SPDX-License-Identifier: MIT
"""A Python program's own events, on one timeline with all else that wholetrace records.

    shop = wholetrace.Provider("shop")
    with shop.span("checkout", items=3):
        shop.event("paid", amount=9.5, by="card")
    shop.counter("queue", len(queue))

    sudo wholetrace record -p general -e provider:shop -- python3 shop.py

Fields may be integers, floats, bools, strings or None; anything else is recorded as its str().
"""
from __future__ import annotations

import ctypes
import struct
from contextlib import contextmanager
from typing import Iterator, Mapping

CRITICAL, ERROR, WARNING, INFO, VERBOSE = range(1, 6)
MOST_FIELDS = 16

# As in wholetrace.h.
_EVENT, _BEGIN, _FRAME, _COUNTER = range(4)
_SIGNED, _UNSIGNED, _FLAG, _POINTER, _DOUBLE, _FLOAT, _TEXT = range(7)
_INTEGER_VALUE, _REAL_VALUE = struct.Struct("QII"), struct.Struct("dII")


class _Site(ctypes.Structure):
    _fields_ = [
        ("names", ctypes.POINTER(ctypes.c_char_p)),
        ("keywords", ctypes.c_uint64),
        ("level", ctypes.c_uint16),
        ("kind", ctypes.c_uint8),
        ("field_count", ctypes.c_uint8),
        ("gates", ctypes.c_uint32 * 2),
        ("memory", ctypes.c_uint64 * 5),
    ]


# Its calls never wait, so they keep the interpreter's lock.
_library = ctypes.PyDLL("libwholetrace.so.0")
_gate = ctypes.c_uint32.in_dll(_library, "wt_page_")
_library.wt_is_wanted.argtypes = [ctypes.POINTER(_Site)]
_library.wt_write.argtypes = [ctypes.POINTER(_Site), ctypes.c_char_p]
_library.wt_write.restype = ctypes.c_uint64
_library.wt_write_end.argtypes = [ctypes.c_uint64]
_library.wt_write_end.restype = None


def _encode(text: str) -> bytes:
    return text.encode(errors="backslashreplace")


def _pack(value: object, texts: list[bytes]) -> tuple[int, bytes]:
    """A value's type and its `struct wt_value`, which may point into `texts`."""
    if isinstance(value, float):
        return _DOUBLE, _REAL_VALUE.pack(value, _DOUBLE, 0)
    if isinstance(value, int) and -2**63 <= value < 2**64:
        kind = _FLAG if isinstance(value, bool) else _SIGNED if value < 2**63 else _UNSIGNED
        return kind, _INTEGER_VALUE.pack(value % 2**64, kind, 0)
    if value is None:
        return _TEXT, _INTEGER_VALUE.pack(0, _TEXT, 0)
    texts.append(_encode(str(value)))
    address = ctypes.cast(ctypes.c_char_p(texts[-1]), ctypes.c_void_p).value
    return _TEXT, _INTEGER_VALUE.pack(address, _TEXT, min(len(texts[-1]), 2**31))


class Provider:
    """Writes events of one name, level and set of keywords. Keep what varies in fields, not in names."""

    def __init__(self, name: str, level: int = INFO, keywords: int = 0) -> None:
        self.name, self.level, self.keywords = name, level, keywords
        self._sites: dict[tuple[object, ...], _Site] = {}
        self._any_site = self._make_site(_EVENT, "", {})

    @property
    def enabled(self) -> bool:
        """Whether its events are being recorded."""
        return bool(_gate.value and _library.wt_is_wanted(self._any_site))

    def event(self, name: str, /, **fields: object) -> None:
        if _gate.value:
            self._write(_EVENT, name, fields)

    @contextmanager
    def span(self, name: str, /, **fields: object) -> Iterator[None]:
        """For `with`, or to decorate a function."""
        span = _gate.value and self._write(_BEGIN, name, fields)
        try:
            yield
        finally:
            if span:
                _library.wt_write_end(span)

    def frame(self, name: str = "frame", /, **fields: object) -> None:
        """A frame begins, which ends the one before it of that name."""
        if _gate.value:
            self._write(_FRAME, name, fields)

    def counter(self, name: str, value: float, unit: str = "count") -> None:
        if _gate.value:
            self._write(_COUNTER, name, {unit: value if isinstance(value, int) else float(value)})

    def _make_site(self, kind: int, name: str, fields: Mapping[str, object]) -> _Site:
        names = [_encode(each) for each in (self.name, name, *fields)]
        return _Site((ctypes.c_char_p * len(names))(*names), self.keywords, self.level, kind, len(fields))

    def _write(self, kind: int, name: str, fields: Mapping[str, object]) -> int:
        if not self.enabled:
            return 0
        if len(fields) > MOST_FIELDS:
            # Raising would make a program fail only while it is recorded.
            items = list(fields.items())
            fields = {**dict(items[:MOST_FIELDS - 1]), "...": dict(items[MOST_FIELDS - 1:])}
        texts: list[bytes] = []
        packed = [_pack(value, texts) for value in fields.values()]
        key = (kind, name, *fields, *[type_ for type_, _ in packed])
        site = self._sites.get(key) or self._sites.setdefault(key, self._make_site(kind, name, fields))
        return int(_library.wt_write(site, b"".join([value for _, value in packed])))
