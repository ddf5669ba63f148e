"""Listens to pytest or unittest if this process turns out to load one, and costs nothing otherwise."""
from __future__ import annotations

import os
import sys

# Each module is imported when enough of its runner is there for our hooks.
_HOOKS = {"_pytest.config": "marina_pytest", "unittest.main": "marina_unittest"}


class _Watcher:
    def __init__(self, folder: str) -> None:
        self._folder = folder

    def find_spec(self, fullname: str, path: object = None, target: object = None) -> None:
        hooks = _HOOKS.pop(fullname, None)
        if hooks and "MARINA_RUNNER" in os.environ:
            sys.path.append(self._folder)
            try:
                __import__(hooks).install("any")
            finally:
                sys.path.remove(self._folder)


def install(folder: str) -> None:
    sys.meta_path.insert(0, _Watcher(folder))
