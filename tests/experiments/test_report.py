"""Reports stand alone, keep users' text as text, and judge claims on their intervals."""

import csv
import math
import re

import pandas as pd
import pytest

from windward.experiments import report

AWKWARD = r"<script>alert(1)</script> $\oops{$ [/bold]"


def test_a_report_embeds_its_figures_and_escapes_all_text(tmp_path, capsys):
    page = report.Report(tmp_path, AWKWARD, AWKWARD)
    page.section(AWKWARD, AWKWARD)
    results = pd.DataFrame({AWKWARD: [AWKWARD] * 2, "x": [1.0, 3.0]})
    table = report.summarise(results, AWKWARD, {"x": "Error"})
    page.table(table, AWKWARD)
    page.verdicts([report.Verdict(AWKWARD, AWKWARD, False)])
    figure, axes = report.new_figure()
    report.plot_band(axes[0, 0], [0, 1], [[1, 2], [2, 4]], AWKWARD)
    report.legend(figure)
    page.figure("band", figure, f'"{AWKWARD}')
    html = page.write().read_text(encoding="utf-8")
    assert "<script" not in html
    assert "2 ± 12.7" in html
    assert "does not hold" in html
    assert re.findall(r'(?:src|href)="([^#]{10})', html) == ["data:image"]
    assert (tmp_path / "figures/band.pdf").read_bytes().startswith(b"%PDF")
    assert (tmp_path / "figures/band.png").read_bytes().startswith(b"\x89PNG")
    report.print_table(table, AWKWARD)
    assert AWKWARD in capsys.readouterr().out


def test_a_csv_holds_no_formula_and_keeps_negative_numbers(tmp_path):
    report.write_csv(pd.DataFrame({"name": ["=1+1", "a,b"], "x": [-1.5, 2]}), tmp_path / "t.csv")
    rows = list(csv.reader((tmp_path / "t.csv").read_text().splitlines()))
    assert rows == [["name", "x"], ["'=1+1", "-1.5"], ["a,b", "2"]]


@pytest.mark.parametrize(
    ("first", "second", "holds"),
    [
        ([1, 2, 3], [2, 3.1, 3.9], True),
        ([2, 3.1, 3.9], [1, 2, 3], False),
        ([1, 5, 2], [4, 3, 3], None),
        ([1], [9], None),
        ([1, 2, 3, math.nan], [2, 3.1, 3.9, 5], None),
    ],
)
def test_a_comparison_needs_an_interval_that_excludes_zero(first, second, holds):
    assert report.lower_than("claim", first, second).holds is holds


@pytest.mark.parametrize(
    ("samples", "holds"), [([1, 2], True), ([1, 4], False), ([1, math.nan], False)]
)
def test_a_limit_is_not_met_by_dropping_failed_runs(samples, holds):
    assert report.at_most("claim", samples, 2).holds is holds
