"""A pytest plugin that reports each test. PYTEST_DONT_REWRITE"""
from __future__ import annotations

import os
import sys

from marina_report import KEEP_GOING, PARTIAL, WANTED, claim, is_wanted, may_hold_wanted, relative, say, start, subtest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from pytest import Collector, CollectReport, Config, Item, Session, TestReport

_NO_TESTS = 5
_PLUGINS = ",".join(name for name in os.environ.get("PYTEST_PLUGINS", "").split(",") if name != __name__)


def install(runner: str) -> None:
    os.environ["PYTEST_PLUGINS"] = ",".join(filter(None, [_PLUGINS, __name__]))


def pytest_addoption() -> None:
    """The first hook to run. Workers, and sessions that tests start, must not load this plugin."""
    claim()
    os.environ.pop("PYTEST_PLUGINS", None)
    if _PLUGINS:
        os.environ["PYTEST_PLUGINS"] = _PLUGINS
    if "marina_unittest" in sys.modules:
        sys.modules["marina_unittest"].uninstall()


def pytest_load_initial_conftests() -> None:
    say("expect")


# What `pytest.hookimpl(tryfirst=True)` does, which would import pytest before its time.
pytest_load_initial_conftests.pytest_impl = {"tryfirst": True}  # type: ignore[attr-defined]


def pytest_configure(config: Config) -> None:
    if KEEP_GOING:
        config.option.continue_on_collection_errors = True
        config.option.maxfail = 0
    if WANTED is not None and hasattr(config.option, "dist"):
        # pytest-xdist's workers would collect every test.
        config.option.dist, config.option.tx = "no", []
    coverage = config.pluginmanager.get_plugin("_cov")
    if PARTIAL and coverage:
        coverage.options.cov_fail_under = 0
    root = getattr(config, "rootpath", None) or config.rootdir  # type: ignore[attr-defined]  # Before pytest 6.1.
    config.pluginmanager.register(Reporter(str(root)))


class Reporter:
    def __init__(self, rootdir: str) -> None:
        self.rootdir = rootdir
        self.finished = 0

    def name(self, report: CollectReport | TestReport | Collector | Item) -> str:
        """A node id starts at pytest's root folder, which depends on the selectors."""
        path, separator, rest = report.nodeid.partition("::")
        return relative(os.path.join(self.rootdir, path)) + separator + rest

    def pytest_sessionstart(self) -> None:
        say("begin")

    def pytest_make_collect_report(self, collector: Collector) -> CollectReport | None:
        """Leaves a file without wanted tests unimported, unless the command names a test in it."""
        import pytest

        is_file = isinstance(collector, pytest.File) and not isinstance(collector, pytest.Package)
        if not is_file or may_hold_wanted(self.name(collector)) or "::" in "".join(collector.config.args):
            return None
        from _pytest.reports import CollectReport

        return CollectReport(collector.nodeid, "passed", None, [])

    def pytest_collection_modifyitems(self, items: list[Item]) -> None:
        items[:] = [item for item in items if is_wanted(self.name(item))]

    def pytest_collectreport(self, report: CollectReport) -> None:
        if not report.passed:
            say("unloadable" if report.failed else "skipped", self.name(report))

    def pytest_runtest_logreport(self, report: TestReport) -> None:
        self.finished += report.when == "teardown"
        # A fixture may serve later tests too, so only the test's own call is its own.
        start(self.name(report) if report.when == "setup" else "")
        if report.failed:
            outcome = "failed"
        elif report.skipped or hasattr(report, "wasxfail"):
            outcome = "skipped"
        elif report.passed and report.when == "call":
            outcome = "passed"
        else:
            return
        context: Any = getattr(report, "context", None)
        is_subtest = hasattr(context, "kwargs")
        if is_subtest:
            values = ", ".join("%s=%s" % pair for pair in context.kwargs.items())
            message = "" if context.msg is None else "[%s] " % (context.msg,)
            say(outcome, subtest(self.name(report), "%s(%s)" % (message, values)))
        if report.failed or not is_subtest:
            say(outcome, self.name(report))

    def pytest_sessionfinish(self, session: Session) -> None:
        if session.testsfailed or self.finished >= session.testscollected:
            say("end")
        # The wanted tests may be those of a later command in the same line.
        if WANTED is not None and session.exitstatus == _NO_TESTS:
            session.exitstatus = 0
