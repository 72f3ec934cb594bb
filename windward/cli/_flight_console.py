"""A flight as the operator sees it in a terminal."""

import importlib.util
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click

from ..hardware.emulation.faults import all_faults
from ..hardware.link import Check, Target
from ..hardware.session import Operator, Request, Result, run_flight
from ..sim.errors import InputError, WindwardError


class _Console(Operator):
    def __init__(self, yes: bool, gui: bool) -> None:
        self._yes, self._gui = yes, gui

    def tell(self, text: str) -> None:
        click.echo(text)

    def show_checks(self, checks: list[Check]) -> None:
        for check in checks:
            mark = click.style("ok  ", "green") if check.passed else click.style("FAIL", "red")
            click.echo(f"{mark}  {check.name:<20} {check.detail}")

    def confirm(self, question: str) -> bool:
        return self._yes or click.confirm(question, default=False)

    def watch(self, log_path: Path, stack: ExitStack) -> None:
        if self._gui:
            from ..sim.viewer import watch_log

            stack.enter_context(watch_log(log_path))


def fly(target: Target, yes: bool, gui: bool, list_faults: bool, **options: Any) -> None:
    if list_faults:
        for name, description in all_faults(target).items():
            click.echo(f"{name:<20} {description}")
        return
    trials, against = options.pop("trials"), options.pop("against")
    request = Request(**options)
    if against and (not trials or request.faults):
        raise InputError("--against needs --trials, and does not go with --fault")
    if trials:
        if not request.emulate or request.check_only or gui:
            raise InputError("--trials needs --emulate, and goes with neither --check nor --gui")
        _run_trials(target, request, trials, against)
        return
    if gui:
        if not importlib.util.find_spec("pybullet"):
            raise WindwardError("--gui needs PyBullet, which a light install leaves out")
        from ..sim.viewer import require_display

        require_display()
    result = run_flight(target, request, _Console(yes, gui))
    if failed := result.failed_checks:
        names = ", ".join(check.name for check in failed)
        raise WindwardError(f"the motors stay off, because these checks failed: {names}")
    if request.check_only:
        click.echo("Every check passed.")
    elif result.outcome is None or result.folder is None:
        raise WindwardError("not confirmed: the motors stay off")
    else:
        _show_summary(result)
        _write_report(result.folder, result.summary.get("measured", {}).get("flown_s", 0) >= 1)
        if result.outcome.reason:
            raise WindwardError(str(result.outcome))


def _run_trials(target: Target, request: Request, trials: int, against: str | None) -> None:
    from ..experiments.rehearsals import ending_table, error_table, failures, run_trials
    from ..experiments.report import print_table

    results, folder = run_trials(target, request, trials, click.echo, against)
    print_table(ending_table(results))
    if not request.faults:
        print_table(error_table(results))
    click.echo(f"Results: {folder / 'results.csv'}")
    if failed := failures(results):
        raise WindwardError("; ".join(failed))


def _show_summary(result: Result) -> None:
    for source in ("measured", "true"):
        if figures := result.summary.get(source):
            click.echo(
                f"{source.capitalize()}: error {100 * figures['rmse_m']:.1f} cm RMS; least room "
                f"to the edge of the safe set {100 * figures['least_clearance_m']:.0f} cm"
            )
    if verdict := result.verdict:
        where = "on the floor" if verdict.on_floor else "in the air"
        click.echo(f"The emulated drone ended {where}, in mode {verdict.mode}.")
        for complaint in dict.fromkeys(verdict.complaints):
            click.echo(f"The emulator objects: {complaint}")
    standard = ("version", "controller", "ending", "reason", "measured", "true", "emulator")
    for name, value in result.summary.items():
        if name not in (*standard, "faults_s", "checks"):
            click.echo(f"{name}: {value}")


def _write_report(folder: Path, flown: bool) -> None:
    log = folder / "flight.csv"
    click.echo(f"Log: {log}")
    if not flown:
        return
    try:
        from ..experiments.flight_report import read_flights, write_flight_report
    except ModuleNotFoundError:
        click.echo(f"For a report, run `windward fly report {folder}` on a full install.")
    else:
        click.echo(f"Report: {write_flight_report(read_flights([folder]), folder)}")
