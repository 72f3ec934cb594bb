"""The results of an identification: a vehicle file, tables and a report."""

import itertools
import math
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.ndimage import uniform_filter1d

from ...sim.vehicles import save_vehicle
from ..report import Report, legend, new_figure, print_table, write_csv
from .identification import PRECISE, Finding, Identification

_CLOSE_UP_SAMPLES = 120
_SMOOTHED_POINTS = 80


def write_results(found: Identification, log_name: str, folder: Path) -> None:
    """Write `vehicle.toml`, `results.csv` and `report.html`, and print the same findings."""
    vehicle = found.vehicle.replace(name=found.vehicle.name.removesuffix("-fitted") + "-fitted")
    save_vehicle(vehicle, folder / "vehicle.toml", _sources(found, log_name))
    write_csv(_results(found), folder / "results.csv")
    values, errors = _values_table(found), _errors_table(found)
    write_csv(errors, folder / "held_out.csv")
    fitted = "Fitted on {:.1f} to {:.1f} s".format(*found.fitted_s)
    tested = f"RMS error on {found.t_s[0]:.1f} to {found.t_s[-1]:.1f} s, which was not fitted"
    warnings = _warnings(found)

    report = Report(folder, f"{found.vehicle.name} fitted to {log_name}", f"{fitted}.")
    for warning in warnings:
        report.text(warning, warning=True)
    report.section("Values")
    report.table(
        values,
        f"Fitted: the 95 % interval is within {PRECISE:.0%}. Rough: wider, but it rules out the "
        "starting value. Both go into vehicle.toml; the others keep their starting values.",
    )
    report.section("Model against flight")
    report.table(
        errors,
        f"{tested}. It includes the sensors' noise. The constant is each signal's mean before.",
    )
    report.figure(
        "held_out", _plot(found), "The held-out part, smoothed, and its liveliest seconds."
    )
    report.section("What this log cannot show")
    for note in found.notes:
        report.text(note)
    page = report.write()

    print_table(values, fitted)
    print_table(errors, tested)
    print("\n".join([*found.notes, *warnings]))
    print(f"\nVehicle: {folder / 'vehicle.toml'}\nReport: {page}")


def _interval(finding: Finding) -> str:
    decimals = max(0, 1 - math.floor(math.log10(finding.half_width)))
    return f"{finding.value:.{decimals}f} ± {finding.half_width:.{decimals}f}"


def _values_table(found: Identification) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "quantity": finding.quantity.title,
            "unit": finding.quantity.unit,
            "start": f"{finding.start:.3g}",
            "from the log (95 %)": _interval(finding) if finding.is_bounded else "-",
            "status": ": ".join(filter(None, (finding.status, finding.reason))),
        }
        for finding in found.findings.values()
    )


def _results(found: Identification) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "quantity": finding.quantity.title,
            "unit": finding.quantity.unit,
            "start": finding.start,
            "value": finding.value if finding.is_bounded else None,
            "half_width_95": finding.half_width if finding.is_bounded else None,
            "status": finding.status,
            "reason": finding.reason,
        }
        for finding in found.findings.values()
    )


def _errors_table(found: Identification) -> pd.DataFrame:
    errors = zip(("unfitted", "fitted", "constant"), found.rms_errors(), strict=True)
    return pd.DataFrame(
        {"signal": list(found.signals), "unit": found.signals.values(), **dict(errors)}
    )


def _warnings(found: Identification) -> list[str]:
    before, after, usual = found.rms_errors()
    warnings = []
    if all(finding.status == "not determined" for finding in found.findings.values()):
        warnings.append("This log determines nothing: the vehicle file has the starting values.")
    for rival, errors in (("the starting vehicle", before), ("a constant", usual)):
        if worse := list(itertools.compress(found.signals, after > 1.1 * errors)):
            warnings.append(f"The fit predicts worse than {rival}: {'; '.join(worse)}.")
    return warnings


def _sources(found: Identification, log_name: str) -> dict[str, str]:
    """The comment above each value of the vehicle file."""
    notes = {
        "name": f"Fitted to {log_name}. A value with no comment is that of {found.vehicle.name}."
    }
    for finding in found.findings.values():
        if (field := finding.quantity.field) and finding.status != "not determined":
            title, unit, *_ = finding.quantity
            line = f"{finding.status.capitalize()}: {title} {_interval(finding)} {unit} (95 %)."
            notes[field] = f"{notes.get(field, '')}{line}\n"
    if "inertia_kg_m2" in notes:
        notes["inertia_kg_m2"] += "Yaw is scaled with them."
    return notes


def _plot(found: Identification) -> Figure:
    count = len(found.t_s)
    close_up = min(_CLOSE_UP_SAMPLES, count // 2)
    liveliness = (np.diff(found.after, axis=0) / (found.after.std(axis=0) + 1e-9)) ** 2
    first = np.convolve(liveliness.sum(axis=1), np.ones(close_up), "valid").argmax()
    views = ((slice(None), max(1, count // _SMOOTHED_POINTS)), (slice(first, first + close_up), 1))
    figure, grid = new_figure(len(found.signals), 2, 1.7, sharex="col", width_ratios=(3, 2))
    lines = (
        (found.measured, "flight", "#999999", 1.6),
        (found.before, "unfitted", "#E69F00", 0.9),
        (found.after, "fitted", "#0072B2", 0.9),
    )
    for signal, (title, unit) in enumerate(found.signals.items()):
        grid[signal, 0].set_title(title, loc="left", fontsize=9)
        grid[signal, 0].set_ylabel(unit)
        for axes, (rows, size) in zip(grid[signal], views, strict=True):
            for values, label, colour, width in lines:
                shown = uniform_filter1d(values[:, signal], size)[rows]
                axes.plot(found.t_s[rows], shown, label=label, color=colour, linewidth=width)
    for axes in grid[-1]:
        axes.set_xlabel("time, s")
    legend(figure)
    return figure
