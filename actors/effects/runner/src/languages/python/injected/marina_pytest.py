"""A pytest plugin that reports each test. PYTEST_DONT_REWRITE"""
from __future__ import annotations

import os

from marina_report import KEEP_GOING, relative, say, subtest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from pytest import CollectReport, Config, Session, TestReport

_PLUGINS = os.environ.get("PYTEST_PLUGINS")


def install() -> None:
    say("expect")
    os.environ["PYTEST_PLUGINS"] = ",".join(filter(None, [_PLUGINS, __name__]))


def pytest_addoption() -> None:
    """The first hook to run. Workers, and sessions that tests start, must not load this plugin."""
    os.environ.pop("PYTEST_PLUGINS", None)
    if _PLUGINS:
        os.environ["PYTEST_PLUGINS"] = _PLUGINS


def pytest_configure(config: Config) -> None:
    if KEEP_GOING:
        config.option.continue_on_collection_errors = True
        config.option.maxfail = 0
    root = getattr(config, "rootpath", None) or config.rootdir  # type: ignore[attr-defined]  # Before pytest 6.1.
    config.pluginmanager.register(Reporter(str(root)))


class Reporter:
    def __init__(self, rootdir: str) -> None:
        self.rootdir = rootdir
        self.finished = 0

    def name(self, report: CollectReport | TestReport) -> str:
        """A node id starts at pytest's root folder, which depends on the selectors."""
        path, separator, rest = report.nodeid.partition("::")
        return relative(os.path.join(self.rootdir, path)) + separator + rest

    def pytest_sessionstart(self) -> None:
        say("begin")

    def pytest_collectreport(self, report: CollectReport) -> None:
        if not report.passed:
            say("unloadable" if report.failed else "skipped", self.name(report))

    def pytest_runtest_logreport(self, report: TestReport) -> None:
        self.finished += report.when == "teardown"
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
