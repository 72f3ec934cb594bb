import configparser
import importlib.metadata
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[2]
FOLDERS = ("sim", "safety", "agents", "hardware", "experiments")


def test_the_wheel_holds_every_source_and_data_file_under_windward(tmp_path):
    source = tmp_path / "source"
    for folder in (*FOLDERS, "windward"):
        shutil.copytree(ROOT / folder, source / folder, symlinks=True)
    for name in ("setup.cfg", "pyproject.toml", "LICENSE"):
        shutil.copy(ROOT / name, source)
    expected = {
        f"windward/{path.relative_to(source).as_posix().removeprefix('windward/')}"
        for path in source.glob("*/**/*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    build = "import setuptools.build_meta as backend; backend.build_wheel('..')"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        held = {name for name in wheel.namelist() if ".dist-info/" not in name}
    assert "windward/sim/vehicles/cq230.toml" in expected
    assert held == expected


def test_every_requirement_has_a_tested_version_that_satisfies_it():
    pins = re.findall(r"^([\w.-]+)==(\S+)", (ROOT / "constraints.txt").read_text(), re.MULTILINE)
    tested = {canonicalize_name(name): version for name, version in pins}
    setup = configparser.ConfigParser()
    setup.read(ROOT / "setup.cfg")
    lists = [setup["options"]["install_requires"], *setup["options.extras_require"].values()]
    for line in filter(None, "\n".join(lists).splitlines()):
        requirement = Requirement(line)
        assert tested[canonicalize_name(requirement.name)] in requirement.specifier, line


def test_every_imported_library_is_declared():
    setup = (ROOT / "setup.cfg").read_text()
    declared = set(map(canonicalize_name, re.findall(r"^ +([\w.-]+)\S*[>=]=", setup, re.MULTILINE)))
    declared |= {"distributed", "llvmlite", "pydantic-core"}  # parts of dask, numba and pydantic
    providers = importlib.metadata.packages_distributions()
    undeclared = {}
    for folder in (*FOLDERS, "windward/cli"):
        for path in (ROOT / folder).rglob("*.py"):
            imports = re.findall(r"^ *(?:from|import) (\w+)", path.read_text("utf-8"), re.MULTILINE)
            for module in set(imports) & providers.keys() - {"windward"}:
                if not declared & set(map(canonicalize_name, providers[module])):
                    undeclared[module] = path.name
    assert undeclared == {}
