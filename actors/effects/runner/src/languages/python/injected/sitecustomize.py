"""Runs first in every Python process of a check, then gives way to the module that it hides."""
import os
import sys


def _start() -> None:
    here = os.path.dirname(__file__)
    if "MARINA_SHADOWED" in os.environ:
        import marina_source

        marina_source.prefer(os.environ["MARINA_SHADOWED"].split("\n"))
    if os.path.isdir(os.path.join(here, "extensions")):
        import marina_source

        marina_source.prefer_built(os.path.join(here, "extensions"))
    if "MARINA_COPY" in os.environ:
        import marina_copy

        marina_copy.confine(here)
    if os.path.isfile(os.path.join(here, "marina_reach.py")) and sys.version_info >= (3, 8):
        __import__("marina_reach").install()
    runner = os.environ.get("MARINA_RUNNER")
    if runner == "any":
        import marina_any

        marina_any.install(here)
    elif runner:
        import marina_report

        marina_report.claim()
        marina_report.say("expect")
        __import__("marina_pytest" if runner == "pytest" else "marina_unittest").install(runner)

    sys.path[:] = [entry for entry in sys.path if entry != here]
    ours = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, ours)


_start()
