"""Runs first in every Python process of a check, then gives way to the module that it hides."""
import os
import sys


def _start() -> None:
    here = os.path.dirname(__file__)
    if "MARINA_SHADOWED" in os.environ:
        import marina_source

        marina_source.prefer(os.environ["MARINA_SHADOWED"].split("\n"))
    if "MARINA_COPY" in os.environ:
        import marina_copy

        marina_copy.confine(here)
    # Taken out, so that a runner which a test starts reports nothing.
    runner = os.environ.pop("MARINA_RUNNER", None)
    if runner == "pytest":
        import marina_pytest

        marina_pytest.install()
    elif runner:
        import marina_unittest

        marina_unittest.install(runner)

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
