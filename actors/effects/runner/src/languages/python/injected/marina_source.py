"""Makes imports find the project's source or a fresh build of it, where something else has the same name."""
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

    def __init__(self, folders: dict[str, str]) -> None:
        self._folders = folders

    def find_spec(
        self, fullname: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        folder = self._folders.get(fullname)
        return PathFinder.find_spec(fullname, [folder], target) if folder else None


def prefer(modules: Sequence[str]) -> None:
    sys.meta_path.insert(0, _Finder({os.path.basename(module): os.path.dirname(module) for module in modules}))


def prefer_built(top: str) -> None:
    folders = {}
    for folder, _, names in os.walk(top):
        for name in names:
            module = os.path.relpath(os.path.join(folder, name.partition(".")[0]), top)
            folders[module.replace(os.sep, ".")] = folder
    sys.meta_path.insert(0, _Finder(folders))
