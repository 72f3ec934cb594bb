"""A report is built block by block, top to bottom, and written as one HTML file."""

import base64
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2
import matplotlib
import pandas as pd
from matplotlib.figure import Figure

from ... import __version__
from ...sim.files import atomic_path, write_atomically
from .tables import cells
from .verdicts import Verdict

_PNG_DPI = 130


class Report:
    """Collects blocks for `folder/report.html`. All text is escaped, so any string is safe."""

    def __init__(self, folder: Path, title: str, summary: str = "") -> None:
        self._folder, self._title, self._summary = folder, title, summary
        self._blocks: list[dict[str, Any]] = []

    def section(self, title: str, text: str = "") -> None:
        """Start a section, which the table of contents links to."""
        self._blocks.append({"kind": "section", "title": title})
        if text:
            self.text(text)

    def text(self, text: str, warning: bool = False) -> None:
        """Add a paragraph."""
        self._blocks.append({"kind": "text", "text": text, "warning": warning})

    def table(self, table: pd.DataFrame, caption: str = "") -> None:
        """Add a table. Its index is not shown."""
        header = [str(name) for name in table.columns]
        block = {"kind": "table", "header": header, "rows": cells(table), "caption": caption}
        self._blocks.append(block)

    def verdicts(self, verdicts: Sequence[Verdict]) -> None:
        """Add a table of claims, each with what was measured and its outcome."""
        self._blocks.append({"kind": "verdicts", "verdicts": list(verdicts)})

    def figure(self, name: str, figure: Figure, caption: str = "") -> None:
        """Embed a figure, and save it as `figures/NAME.png` and `figures/NAME.pdf`."""
        png, pdf = (self._folder / "figures" / f"{name}.{suffix}" for suffix in ("png", "pdf"))
        if engine := figure.get_layout_engine():  # lay out once, where savefig would draw twice
            engine.execute(figure)
            figure.set_layout_engine(None)
        with atomic_path(png) as scratch:
            figure.savefig(scratch, dpi=_PNG_DPI)
        # Publishers refuse Type 3 fonts, which are matplotlib's default.
        with atomic_path(pdf) as scratch, matplotlib.rc_context({"pdf.fonttype": 42}):
            figure.savefig(scratch, metadata={"CreationDate": None})
        image = base64.b64encode(png.read_bytes()).decode()
        self._blocks.append({"kind": "figure", "name": name, "image": image, "caption": caption})

    def write(self) -> Path:
        """Write the page and return its path."""
        environment = jinja2.Environment(
            loader=jinja2.PackageLoader(__package__),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        page = environment.get_template("report.html").render(
            title=self._title, summary=self._summary, blocks=self._blocks, version=__version__
        )
        path = self._folder / "report.html"
        write_atomically(path, page)
        return path
