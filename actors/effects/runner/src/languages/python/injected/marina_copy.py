"""Makes imports find the project in its copy, and neither in the live folder nor installed."""
from __future__ import annotations

import os
import sys
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_file_location

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection, Sequence
    from types import ModuleType

    _FindSpec = Callable[..., ModuleSpec | None]

_COPY = os.environ["MARINA_COPY"]
_LIVE = os.environ["MARINA_LIVE"]
_LIVE_IMPORT_ROOTS = os.environ["MARINA_LIVE_IMPORT_ROOTS"].split("\n")
_DISTRIBUTION = os.environ["MARINA_DISTRIBUTION"]
_LIBRARIES = ("site-packages", "dist-packages")
# These may lie in the live folder without being its source.
_not_source = [_COPY]
_installed: dict[str, Collection[str]] = {}


def confine(own_folder: str) -> None:
    prefixes = map(os.path.realpath, [sys.prefix, sys.base_prefix, own_folder])
    _not_source.extend(prefix for prefix in prefixes if not _within(_LIVE, prefix))
    sys.path[:] = map(_moved, sys.path)
    for name, module in list(sys.modules.items()):
        # The finders of setuptools look at the live folder before they answer.
        if name.startswith("__editable__"):
            mapping, namespaces = getattr(module, "MAPPING", {}), getattr(module, "NAMESPACES", {})
            mapping.update({key: _moved(path) for key, path in mapping.items()})
            namespaces.update({key: list(map(_moved, paths)) for key, paths in namespaces.items()})
    for finder in sys.meta_path:
        is_builtin = getattr(finder, "__name__", "") in ("BuiltinImporter", "FrozenImporter")
        if hasattr(finder, "find_spec") and not is_builtin:
            finder.find_spec = _Unbound(_confined(finder.find_spec))  # type: ignore[method-assign]


class _Unbound:
    """A function that never becomes a method, even where pytest keeps it on a class of its own."""

    def __init__(self, function: _FindSpec) -> None:
        self._function = function

    def __call__(self, *arguments: object, **named: object) -> ModuleSpec | None:
        return self._function(*arguments, **named)


def _confined(find: _FindSpec) -> _FindSpec:
    def find_spec(
        fullname: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = find(fullname, path, target)
        if spec is None:
            return None
        if not spec.has_location:
            folders = list(spec.submodule_search_locations or ())
            if folders != list(map(_moved, folders)):
                spec = ModuleSpec(fullname, None, is_package=True)
                spec.submodule_search_locations = list(map(_moved, folders))
            return spec
        origin = _moved(spec.origin)  # type: ignore[arg-type]  # A spec with a location has an origin.
        if origin != spec.origin:
            return spec_from_file_location(fullname, origin) if os.path.isfile(origin) else None
        return None if _is_installed_project(fullname, origin) else spec

    return find_spec


def _within(path: str, folder: str) -> bool:
    return (path + os.sep).startswith(folder.rstrip(os.sep) + os.sep)


def _moved(path: str) -> str:
    if not isinstance(path, str) or not os.path.isabs(path):
        return path
    real = os.path.realpath(path)
    if not _within(real, _LIVE) or any(_within(real, folder) for folder in _not_source):
        return path
    inner = os.path.relpath(real, _LIVE)
    if any(part in _LIBRARIES for part in inner.split(os.sep)):
        return path
    return os.path.normpath(os.path.join(_COPY, inner))


def _is_installed_project(name: str, origin: str) -> bool:
    for library in _LIBRARIES:
        start, found, inner = origin.rpartition(os.sep + library + os.sep)
        if found:
            folder = start + found
            if folder not in _installed:
                # Reading them imports modules, which must not come back here.
                _installed[folder] = ()
                _installed[folder] = _files_of_project(folder)
            return inner in _installed[folder] or "." not in name and _is_in_live_folder(name)
    return False


def _is_in_live_folder(name: str) -> bool:
    stems = [os.path.join(root, name) for root in _LIVE_IMPORT_ROOTS]
    return any(os.path.isfile(stem + ending) for stem in stems for ending in (".py", "/__init__.py"))


def _files_of_project(library: str) -> set[str]:
    """What was installed under the project's name or from its folder, deleted modules included."""
    files: set[str] = set()
    for entry in os.listdir(library) if os.path.isdir(library) else ():
        info = os.path.join(library, entry)
        if entry.endswith(".dist-info") and _is_project(entry, _read(info, "direct_url.json")):
            files.update(line.rsplit(",", 2)[0] for line in _read(info, "RECORD").splitlines())
    return files


def _is_project(entry: str, source: str) -> bool:
    # An editable install holds only the way to the source, and that way leads to the copy now.
    if '"editable":true' in source.replace(" ", ""):
        return False
    if entry.partition("-")[0].lower().replace(".", "_") == _DISTRIBUTION:
        return True
    if '"file://' not in source:
        return False
    from urllib.parse import unquote

    return os.path.realpath(unquote(source.partition('"file://')[2].partition('"')[0])) == _LIVE_IMPORT_ROOTS[0]


def _read(folder: str, name: str) -> str:
    try:
        with open(os.path.join(folder, name), encoding="utf-8", errors="replace") as file:
            return file.read()
    except OSError:
        return ""
