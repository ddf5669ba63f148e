"""Writes the report that `output/account.rs` reads."""
import os
import re

KEEP_GOING = bool(os.environ.pop("MARINA_KEEP_GOING", None))
_ROOT = os.getcwd()
_PROCESS = os.getpid()
# Opened and bound now: tests replace `open`, and some the whole file system.
_FILE = os.open(os.path.join(os.path.dirname(__file__), "report"), os.O_WRONLY | os.O_APPEND | os.O_CREAT)
_write, _getpid = os.write, os.getpid
_VOLATILE = re.compile(r"(?<= at )0x[0-9a-f]+|(?<=id=')[0-9]+|(?<=/tmp)[a-z0-9_]{8}\b|(?<=/pytest-)[0-9]+")


def say(word: str, test: str = "") -> None:
    if _getpid() == _PROCESS:
        _write(_FILE, (word + " " + test.replace("\n", "\\n") + "\n").encode("utf-8", "backslashreplace"))


def relative(path: str) -> str:
    return os.path.relpath(os.path.join(_ROOT, path), _ROOT)


def subtest(test: str, description: str) -> str:
    """Addresses and temporary names differ from run to run."""
    return test + " " + _VOLATILE.sub("", description)
