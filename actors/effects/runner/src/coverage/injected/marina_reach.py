"""Notes which watched places a Python process runs, for `coverage/probes.rs`.

A watched module is compiled with a probe before each watched statement, so all other code runs at full speed and the
project's own coverage tool is left alone. A file that something else compiles, such as a script, is traced.
"""
from __future__ import annotations

import atexit
import builtins
import os
import sys
from importlib.machinery import SourceFileLoader

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType, FrameType
    from typing import Any

_HERE = os.path.dirname(__file__)
_PROBE = "__marina_seen__"
# These compile Python further, and know no probe.
_COMPILERS = (b"numba", b"triton", b"taichi", b"torch.jit", b"torch.compile")
# Opened and bound now: tests replace `open`, and some the whole file system.
_FILE = os.open(os.path.join(_HERE, "reached"), os.O_WRONLY | os.O_APPEND | os.O_CREAT)
_write, _open, _absolute = os.write, open, os.path.abspath
_get_code = SourceFileLoader.get_code

with _open(os.path.join(_HERE, "watched"), encoding="utf-8") as _list:
    _ROOT, _MODE, *_LINES = _list.read().splitlines()
_WATCHED = {os.path.join(_ROOT, path): points for path, _, points in (line.partition("\t") for line in _LINES)}
# What each probe says when it is passed, and for traced files the probes of each line.
_messages: list[list[str]] = []
_traced: dict[str, dict[int, int]] = {}
_probed: list[CodeType] = []
_test = ""


def _say(*words: str) -> None:
    try:
        _write(_FILE, ("\t".join(words).replace("\n", " ") + "\n").encode("utf-8", "replace"))
    except OSError:  # A daemon closes every file.
        pass


class _Seen(dict):  # type: ignore[type-arg]  # Python 3.8 cannot subscript it.
    def __missing__(self, probe: int) -> None:
        self[probe] = None
        for place in _messages[probe] if probe < len(_messages) else ():
            _say("ran", place, _test)


_seen = _Seen()


def start(test: str) -> None:
    """Says which test runs from now on, or with an empty name that none does."""
    global _test
    if _MODE == "by-test":
        _test = test
        _seen.clear()


def _statements(path: str, tree: Any) -> dict[Any, int]:
    """Makes a probe for the innermost statement around each watched place. A handler goes by its first statement."""
    import ast

    nodes: list[Any] = [node for node in ast.walk(tree) if isinstance(node, (ast.stmt, ast.ExceptHandler))]
    probes: dict[Any, int] = {}
    for point in _WATCHED[path].split():
        at = tuple(map(int, point.split(":")))
        around = [it for it in nodes if (it.lineno, it.col_offset) <= at < (it.end_lineno, it.end_col_offset)]
        # A walk goes from the outside in.
        node = around[-1] if around else None
        if node is not None and getattr(node, "module", None) != "__future__":
            node = node.body[0] if isinstance(node, ast.ExceptHandler) else node
            if node not in probes:
                probes[node] = len(_messages)
                _messages.append([])
            place = os.path.relpath(path, _ROOT) + "\t" + point
            _messages[probes[node]].append(place)
            _say("missed", place)
    return probes


def _compile(path: str, source: bytes, name: str) -> CodeType:
    import ast

    tree = ast.parse(source, name)
    probes = _statements(path, tree)

    def probed(statement: Any) -> list[Any]:
        if statement not in probes:
            return [statement]
        probe = ast.parse("%s[%d]" % (_PROBE, probes[statement])).body[0]
        for part in ast.walk(probe):
            ast.copy_location(part, (getattr(statement, "decorator_list", None) or [statement])[0])
        return [probe, statement]

    for owner in list(ast.walk(tree)):
        for field in "body", "orelse", "finalbody":
            block = getattr(owner, field, None)
            if isinstance(block, list):
                block[:] = [own for statement in block for own in probed(statement)]
    _probed.append(compile(tree, name, "exec", dont_inherit=True))
    return _probed[-1]


def _is_own(path: str) -> bool:
    return path.startswith(_ROOT + os.sep) and "-packages" + os.sep not in path


def _load(self: SourceFileLoader, module: str) -> CodeType | None:
    name = self.get_filename(module)
    path = _absolute(name)
    source = self.get_data(name) if path in _WATCHED else None
    if source is not None and any(compiler in source for compiler in _COMPILERS):
        _say("partial", os.path.relpath(path, _ROOT))
        del _WATCHED[path]
    code = _compile(path, source, name) if source is not None and path in _WATCHED else _get_code(self, module)
    if _is_own(path):
        _say("loaded", path[len(_ROOT) + 1 :])
    return code


def _trace(frame: FrameType, event: str, _: object) -> Any:
    probes = _traced.get(frame.f_code.co_filename)
    if probes is None:
        return None
    if event == "line" and frame.f_lineno in probes:
        _seen[probes[frame.f_lineno]]
    return _trace


def _begin_tracing(name: str, path: str) -> None:
    import ast

    with _open(path, "rb") as file:
        tree = ast.parse(file.read(), name)
    probes = _statements(path, tree)
    lines: dict[int, int | None] = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.stmt):
            lines.update(dict.fromkeys(range(node.lineno, (node.end_lineno or 0) + 1), probes.get(node)))
    _traced[name] = {line: probe for line, probe in lines.items() if probe is not None}
    # A line does not tell the statements in it apart.
    for probe in set(probes.values()) - set(_traced[name].values()):
        for place in _messages[probe]:
            _say("unknown", place)
    _say("loaded", os.path.relpath(path, _ROOT))
    if sys.gettrace() is None:
        import threading

        threading.settrace(_trace)
        sys.settrace(_trace)
    atexit.register(lambda: None if sys.gettrace() is _trace else _say("partial", os.path.relpath(path, _ROOT)))


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "exec":
        code = arguments[0]
        name = getattr(code, "co_filename", "")
        if name.endswith(".py") and name not in _traced and not any(code is own for own in _probed):
            try:
                if _absolute(name) in _WATCHED:
                    _begin_tracing(name, _absolute(name))
            except (OSError, SyntaxError, ValueError):
                _say("partial", ".py")
    elif event == "subprocess.Popen" and "python" in str(arguments[1]):
        if _HERE not in (os.environ if arguments[3] is None else arguments[3]).get("PYTHONPATH", ""):
            _say("partial", ".py")


def install() -> None:
    setattr(builtins, _PROBE, _seen)
    SourceFileLoader.get_code = _load  # type: ignore[method-assign, assignment]
    sys.addaudithook(_audit)
