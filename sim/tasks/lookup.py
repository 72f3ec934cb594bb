"""Finds the definition of a task."""

from . import altitude, attitude, attitude_paper
from .definition import Definition
from .settings import Task


def definition_of(task: Task) -> Definition:
    if task.kind == "altitude":
        return altitude.define(task)
    return attitude_paper.define(task) if task.preset == "paper" else attitude.define(task)
