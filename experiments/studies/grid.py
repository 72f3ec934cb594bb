"""A user's own study: every combination of some config values, from a TOML file."""

import functools
import itertools
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from ...agents.controllers import CLASSICAL
from ...sim.errors import InputError
from ...sim.wind.settings import Wind
from ..config import Config, anchored, configured, kind_in, last, read_config
from ..plans import make_plan
from ..report import Report
from ..scoring import labelled, paper_gust
from .findings import add_arms, effect, where
from .study import Arm, Study, Test

MAX_ARMS = 256


def declare(path: Path) -> Study:
    config = read_config(path)
    try:
        kind, grid = kind_in((config,)), config.pop("grid", None)
        axes = dict(_axes(grid)) if isinstance(grid, dict) else {}
        if not axes:
            raise InputError("a grid needs a [grid] table, with a list of values for each setting")
        if (count := math.prod(map(len, axes.values()))) > MAX_ARMS:
            raise InputError(f"the grid has {count:,} combinations, and the limit is {MAX_ARMS}")
        if "seed" in axes or "seed" in config:
            raise InputError("a grid takes no seed: --seeds sets how many are run")
        points = (dict(zip(axes, v, strict=True)) for v in itertools.product(*axes.values()))
        arms = [_arm(kind, config, point, path.parent) for point in points]
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    question = f"{path.name}: how do the results depend on {', '.join(axes)}?"
    return Study("grid", question, arms, functools.partial(conclude, list(arms[0].labels)))


def _axes(table: Config, prefix: str = "") -> Iterator[tuple[str, list[Any]]]:
    for key, values in table.items():
        if isinstance(values, dict):
            yield from _axes(values, f"{prefix}{key}.")
        elif isinstance(values, list) and values and len(set(map(str, values))) == len(values):
            yield prefix + key, values
        else:
            raise InputError(
                f"grid.{prefix}{key} must be a list of different values, got {values!r:.80}"
            )


def _arm(kind: str, shared: Config, point: Config, folder: Path) -> Arm:
    configs = [dict(shared)]
    for dotted, value in point.items():
        for key in reversed(dotted.split(".")):
            value = {key: value}
        configs.append(anchored(value, folder))
    method, winds = last("method", tuple(configs)), last("test_winds", tuple(configs))
    untrained = method if method in CLASSICAL else None
    dropped = {"test_winds", "method" if untrained else ""}
    plan = make_plan(kind, *({k: v for k, v in c.items() if k not in dropped} for c in configs))
    if winds is None:
        tests = paper_gust(plan.task) or labelled(Wind.at_beaufort(3, 5))
    else:
        given = (
            anchored({"wind": w}, folder) for w in (winds if isinstance(winds, list) else [winds])
        )
        tests = labelled(*(configured(plan.task, wind).wind for wind in given))
    if not tests:
        raise InputError("test_winds is empty")
    labels = {f"set.{key}": str(value) for key, value in point.items()}
    return Arm(labels, plan, [Test(tests)], untrained)


def conclude(keys: list[str], report: Report, results: pd.DataFrame) -> list[str]:
    add_arms(report, results, ["wind", *keys], ["pos_rmse_m", "rate_rms_rad_s", "violations"])
    totals = results.groupby(keys, sort=False).agg({"crashes": "sum", "pos_rmse_m": "mean"})
    best = totals.reset_index().sort_values(["crashes", "pos_rmse_m"]).iloc[0]
    settings = ", ".join(f"{key.removeprefix('set.')} = {best[key]}" for key in keys)
    findings = [
        f"Fewest crashes, then least error: {settings} ({100 * best['pos_rmse_m']:.2f} cm). It was "
        "picked on these flights, so that figure flatters it."
    ]
    for key in keys:
        first, *others = results[key].unique()
        for value in others:
            change = effect(where(results, {key: value}), where(results, {key: first}))
            findings.append(f"{key.removeprefix('set.')} = {value} against {first}: RMSE {change}.")
    return findings
