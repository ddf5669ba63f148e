"""Makes imports find the project's source even where a file at its root has the same name."""
from __future__ import annotations

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from types import ModuleType


class _Finder:
    """The order of the path cannot settle it, since Python and pytest both put the root first."""

    def __init__(self, modules: Sequence[str]) -> None:
        self._folders = {os.path.basename(module): os.path.dirname(module) for module in modules}

    def find_spec(
        self, fullname: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        folder = self._folders.get(fullname)
        return PathFinder.find_spec(fullname, [folder], target) if folder else None


def prefer(modules: Sequence[str]) -> None:
    sys.meta_path.insert(0, _Finder(modules))
