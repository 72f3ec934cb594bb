"""`windward fly`. Each `_fly_NAME` module beside this one adds its `COMMANDS`."""

import importlib
import pkgutil
from pathlib import Path

import click


@click.group()
def command() -> None:
    """Fly a real drone, or rehearse against its emulator with --emulate."""


for _module in pkgutil.iter_modules([str(Path(__file__).parent)]):
    if _module.name.startswith("_fly_"):
        for _subcommand in importlib.import_module(f".{_module.name}", __package__).COMMANDS:
            command.add_command(_subcommand)
