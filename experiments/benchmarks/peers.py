"""Runs `peer_side.py` in a peer's own Python environment."""

import json
import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ...sim.errors import InputError, WindwardError

_SCRIPT = Path(__file__).with_name("peer_side.py")
_FIND = "import importlib.util, sys; sys.exit(importlib.util.find_spec(sys.argv[1]) is None)"
_TIMEOUT_S = 900
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}


class Peer:
    """A package in the given Python. With none given it is looked for in this one."""

    def __init__(self, package: str, python: Path | None) -> None:
        self.package, self.python = package, python
        if python is None:
            self.python = Path(sys.executable) if find_spec(package) else None
        elif self._run("-c", _FIND, package).returncode:
            raise InputError(f"{python} cannot import {package}: give its environment's Python")

    def measure(self, function: str, **keywords: Any) -> dict[str, Any]:
        """The result of a function of `peer_side.py`; empty if the peer is absent."""
        if self.python is None:
            return {}
        done = self._run(str(_SCRIPT), function, json.dumps(keywords))
        if done.returncode:
            cause = done.stderr.strip().rpartition("\n")[2] or f"exit status {done.returncode}"
            raise WindwardError(f"timing {self.package} with {self.python} failed: {cause}")
        return dict(json.loads(done.stdout.splitlines()[-1]))

    def _run(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        assert self.python is not None
        # Not resolved: a virtual environment's Python is a link to one that lacks its packages.
        command = [str(self.python.absolute()), *arguments]
        try:
            return subprocess.run(
                command,
                env=os.environ | _ONE_THREAD,
                capture_output=True,
                text=True,
                timeout=_TIMEOUT_S,
            )
        except subprocess.TimeoutExpired:
            raise WindwardError(f"{self.package} gave no result in {_TIMEOUT_S} s") from None
