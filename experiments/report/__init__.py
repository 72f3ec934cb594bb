"""Self-contained HTML reports, with their figures also saved as PDF and PNG."""

from .page import Report
from .plots import (
    colour,
    legend,
    log_axis,
    new_figure,
    new_panels,
    plain,
    plot_band,
    plot_intervals,
)
from .tables import print_table, summarise, write_csv
from .verdicts import Verdict, at_most, lower_than

__all__ = [
    "Report",
    "Verdict",
    "at_most",
    "colour",
    "legend",
    "log_axis",
    "lower_than",
    "new_figure",
    "new_panels",
    "plain",
    "plot_band",
    "plot_intervals",
    "print_table",
    "summarise",
    "write_csv",
]
