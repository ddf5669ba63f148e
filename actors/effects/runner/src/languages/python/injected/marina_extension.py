"""Builds the compiled extensions of the project in this folder: in place, or with `--apart` beside this file."""
from __future__ import annotations

import glob
import importlib
import importlib.util
import os
import re
import shutil
import subprocess
import sys
import tempfile
import zipfile

# Where `sitecustomize.py` looks for them. It is empty for a build in place.
_APART = os.path.join(os.path.dirname(__file__), "extensions") if "--apart" in sys.argv else ""
# The package of each build tool, by the module that it provides.
_PACKAGES = {
    "setuptools": "setuptools",
    "Cython": "cython",
    "mesonpy": "meson-python",
    "scikit_build_core": "scikit-build-core",
}
_MISSING = re.compile(r"No module named '?(\w+)")


def binaries() -> set[tuple[str, int, int]]:
    found = glob.glob(os.path.join(glob.escape(_APART), "**", "*.so"), recursive=True)
    paths = (path for path in found if not path.startswith("build" + os.sep))
    return {(path, os.stat(path).st_ino, os.stat(path).st_ctime_ns) for path in paths if os.path.isfile(path)}


def uses_uv() -> bool:
    """uv makes environments without pip, and builds a project in a separate one."""
    return importlib.util.find_spec("pip") is None and shutil.which("uv") is not None


def borrow_from_uv(module: str, tools: str) -> bool:
    """Installs a build tool into the folder `tools`, from uv's cache. The project's environment stays as it is."""
    if module not in _PACKAGES or not uses_uv():
        return False
    install = ["pip", "install", "--offline", "--python", sys.executable, "--target", tools, _PACKAGES[module]]
    # The environment may hold a uv of its own, whose version cannot read what another has cached.
    programs = filter(None, (shutil.which("uv", path=folder) for folder in os.get_exec_path()))
    return any(subprocess.run([uv, *install], capture_output=True).returncode == 0 for uv in programs)


def build(command: list[str], tools: str) -> tuple[int, str]:
    """Gives the build's exit code and output. A build that lacks a tool is run again if the tool can be borrowed."""
    path = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), tools]))
    environment = {**os.environ, "PYTHONPATH": path}
    borrowed: set[str] = set()
    while True:
        done = subprocess.run(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        output = done.stdout.decode("utf-8", "replace")
        module = _MISSING.search(output)
        if done.returncode == 0 or not module or module[1] in borrowed or not borrow_from_uv(module[1], tools):
            return done.returncode, output
        borrowed.add(module[1])


def missing_tool(output: str) -> str | None:
    module = _MISSING.search(output)
    if module:
        package, pip = _PACKAGES.get(module[1], module[1]), "uv pip" if uses_uv() else "python -m pip"
        return "%s is not installed. Run `%s install %s` in the project's environment." % (package, pip, package)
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
        code, output = build([sys.executable, *command], os.path.join(folder, "tools"))
    # A setup.py may forgive a failed build, and fall back on Python.
    if code == 0 and binaries() - before:
        return 0
    print(output)
    reason = missing_tool(output)
    print("marina: cannot rebuild: " + reason if reason else "marina: the compiled extension was not built")
    return 1


if __name__ == "__main__":
    if "--wheel" in sys.argv:
        build_wheel(sys.argv[-1])
    else:
        sys.exit(main())
