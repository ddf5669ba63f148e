"""Builds the compiled extensions of the project in this folder: in place, or with `--apart` beside this file."""
from __future__ import annotations

import glob
import importlib
import os
import re
import subprocess
import sys
import tempfile
import zipfile

# Where `sitecustomize.py` looks for them. It is empty for a build in place.
_APART = os.path.join(os.path.dirname(__file__), "extensions") if "--apart" in sys.argv else ""
_PACKAGES = {"Cython": "cython", "mesonpy": "meson-python", "scikit_build_core": "scikit-build-core"}


def binaries() -> set[tuple[str, int, int]]:
    found = glob.glob(os.path.join(glob.escape(_APART), "**", "*.so"), recursive=True)
    paths = (path for path in found if not path.startswith("build" + os.sep))
    return {(path, os.stat(path).st_ino, os.stat(path).st_ctime_ns) for path in paths if os.path.isfile(path)}


def missing_tool(output: str) -> str | None:
    module = re.search(r"No module named '?(\w+)", output)
    if module:
        package = _PACKAGES.get(module[1], module[1])
        return "%s is not installed. Run `python -m pip install %s` in the project's environment." % (package, package)
    if "Python.h: No such file" in output:
        return "Python's headers are not installed. Install them, as with `apt install python3-dev`."
    if re.search(r"(command|execute) '[^']+'( failed)?: No such file|No such file or directory: '\S*(cc|\+\+|clang)'", output):
        return "there is no compiler. Install one, as with `apt install build-essential`."
    return None


def build_wheel(folder: str) -> None:
    """Without a setup.py, the binaries are taken out of the wheel that the project's backend builds."""
    with open("pyproject.toml", encoding="utf-8-sig") as file:
        named = re.search(r"""build-backend\s*=\s*["']([\w.]+)""", file.read())
    backend = importlib.import_module(named[1] if named else "setuptools.build_meta")
    with zipfile.ZipFile(os.path.join(folder, backend.build_wheel(folder))) as wheel:
        for name in filter(lambda name: name.endswith(".so"), wheel.namelist()):
            homes = [top for top in ("src", "python") if os.path.isdir(os.path.join(top, os.path.dirname(name)))]
            home = _APART or (homes[0] if homes else ".")
            # A process that has the old one loaded must keep it.
            if os.path.exists(os.path.join(home, name)):
                os.remove(os.path.join(home, name))
            wheel.extract(name, home)


def main() -> int:
    before = binaries()
    with tempfile.TemporaryDirectory() as folder:
        command = [__file__, *sys.argv[1:], "--wheel", folder]
        if os.path.isfile("setup.py"):
            place = ["-b", _APART] if _APART else ["--inplace", "-b", folder]
            command = ["setup.py", "-q", "build_ext", "--force", "-t", folder, *place]
        done = subprocess.run([sys.executable, *command], stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    # A setup.py may forgive a failed build, and fall back on Python.
    if done.returncode == 0 and binaries() - before:
        return 0
    output = done.stdout.decode("utf-8", "replace")
    print(output)
    reason = missing_tool(output)
    print("marina: cannot rebuild: " + reason if reason else "marina: the compiled extension was not built")
    return 1


if __name__ == "__main__":
    if "--wheel" in sys.argv:
        build_wheel(sys.argv[-1])
    else:
        sys.exit(main())
