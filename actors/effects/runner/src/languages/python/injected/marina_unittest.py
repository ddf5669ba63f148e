"""Reports each test of the outermost suites that unittest runs, for whichever runner."""
from __future__ import annotations

import atexit
import os
import sys
import unittest
from unittest import loader, suite

from marina_report import KEEP_GOING, WANTED, claim, is_wanted, may_hold_wanted, relative, say, start, subtest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import ModuleType
    from typing import Any

_OUTCOMES = {
    "addSuccess": "passed",
    "addFailure": "failed",
    "addError": "failed",
    "addUnexpectedSuccess": "failed",
    "addSkip": "skipped",
    "addExpectedFailure": "skipped",
}
_run_suite = suite.BaseTestSuite.__call__
_load_name = loader.TestLoader.loadTestsFromName
_discover = loader.TestLoader.discover
_running: list[dict[str, list[str]]] = []


def install(runner: str) -> None:
    if runner == "django":
        # Its settings may name a runner that does without unittest's suites.
        atexit.register(say, "release")
    suite.BaseTestSuite.__call__ = run_suite  # type: ignore[method-assign]
    loader.TestLoader.loadTestsFromName = load_name  # type: ignore[method-assign]
    loader.TestLoader.discover = discover  # type: ignore[method-assign]


def uninstall() -> None:
    suite.BaseTestSuite.__call__ = _run_suite  # type: ignore[method-assign]
    loader.TestLoader.loadTestsFromName = _load_name  # type: ignore[method-assign]
    loader.TestLoader.discover = _discover  # type: ignore[method-assign]


def expect() -> None:
    """Loading runs the project's code, which may end the process before any test."""
    if not _running:
        claim()
        say("expect")


def discover(self: loader.TestLoader, *args: Any, **kwargs: Any) -> suite.TestSuite:
    expect()
    return _discover(self, *args, **kwargs)


def run_suite(self: Any, result: Any, *args: object, **kwargs: object) -> unittest.TestResult:
    if _running:
        return _run_suite(self, result, *args, **kwargs)
    claim()
    say("begin")
    if WANTED is not None:
        prune(self)
    _running.append(by_fixture(self))
    if KEEP_GOING:
        result.failfast = self.failfast = False
    if not hasattr(result, "_marina"):
        result._marina = True
        for method in [*_OUTCOMES, "addSubTest", "startTest", "stopTest"]:
            if hasattr(result, method):
                setattr(result, method, listening(method, getattr(result, method)))
    try:
        returned = _run_suite(self, result, *args, **kwargs)
    finally:
        _running.pop()
    if not (result.shouldStop and result.wasSuccessful()):
        say("end")
    return returned


def prune(test: Any) -> bool:
    """Takes the tests that are not wanted out of a suite, and says whether to keep `test` itself."""
    if isinstance(test, suite.BaseTestSuite):
        test._tests = list(filter(prune, test._tests))
        return True
    if type(test).__module__ == loader.__name__:
        return may_hold_wanted(file_of(getattr(test, "_marina_name", test._testMethodName)))
    name = name_of(test) if isinstance(test, unittest.TestCase) else ""
    # One whose file is not known may be in a wanted one.
    return "::" not in name or is_wanted(name)


def load_name(self: loader.TestLoader, name: str, module: ModuleType | None = None) -> suite.TestSuite:
    expect()
    try:
        tests = _load_name(self, name, module)
    except Exception as error:
        is_skip = isinstance(error, unittest.SkipTest)
        if not KEEP_GOING:
            say("skipped" if is_skip else "unloadable", file_of(name))
            raise
        if is_skip:
            return loader._make_skipped_test(name, error, self.suiteClass)  # type: ignore[attr-defined, no-any-return]
        return self.suiteClass([loader._FailedTest(name, error)])  # type: ignore[attr-defined]
    for test in getattr(tests, "_tests", ()):
        if isinstance(test, loader._FailedTest):  # type: ignore[attr-defined]
            # It is named after the last part only.
            test._marina_name = name
    return tests


def listening(method: str, original: Callable[..., object]) -> Callable[..., object]:
    def listen(test: object, *args: object, **kwargs: object) -> object:
        if method in ("startTest", "stopTest"):
            start(name_of(test) if method == "startTest" and isinstance(test, unittest.TestCase) else "")
        elif method == "addSubTest":
            record(args[0], "passed" if args[1] is None else "failed")
        else:
            record(test, _OUTCOMES[method])
        return original(test, *args, **kwargs)

    return listen


def record(test: Any, outcome: str) -> None:
    if type(test).__module__ == loader.__name__:
        module = getattr(test, "_marina_name", test._testMethodName)
        say("unloadable" if outcome == "failed" else outcome, file_of(module))
    elif isinstance(test, suite._ErrorHolder):  # type: ignore[attr-defined]
        # As in "setUpClass (module.Class)". What befell a fixture befell its tests.
        owner = test.description.partition("(")[2].rstrip(")")
        for name in _running and _running[0].get(owner) or [test.description]:
            say(outcome, name)
    elif hasattr(test, "_subDescription"):
        parent = name_of(test.test_case)
        say(outcome, subtest(parent, test._subDescription()))
        if outcome != "skipped":
            say(outcome, parent)
    else:
        say(outcome, name_of(test))


def by_fixture(tests: suite.BaseTestSuite) -> dict[str, list[str]]:
    """Taken before the run, since a suite lets go of each test that it has run."""
    names: dict[str, list[str]] = {}
    pending: list[object] = [tests]
    while pending:
        test = pending.pop()
        if isinstance(test, suite.BaseTestSuite):
            pending.extend(getattr(test, "subsuites", None) or getattr(test, "_tests", ()))
        elif isinstance(test, unittest.TestCase):
            kind, name = type(test), name_of(test)
            for owner in kind.__module__, kind.__module__ + "." + kind.__qualname__:
                names.setdefault(owner, []).append(name)
    return names


def name_of(test: unittest.TestCase) -> str:
    """By file, since a module's name depends on where discovery started."""
    kind, name = type(test), test.id()
    start = "%s.%s." % (kind.__module__, kind.__qualname__)
    path = getattr(sys.modules.get(kind.__module__), "__file__", None)
    if not path or not name.startswith(start) or relative(path).startswith(".."):
        return name
    return "::".join([relative(path), kind.__qualname__, name[len(start) :]])


def file_of(name: str) -> str:
    parts = name.split(".")
    for length in range(len(parts), 0, -1):
        for folder in sys.path:
            stem = os.path.join(folder, *parts[:length])
            for path in [stem + ".py"] + [os.path.join(stem, "__init__.py")] * (length == len(parts)):
                if os.path.isfile(path):
                    return relative(path)
    return name
