"""`windward export`."""

from importlib.util import find_spec
from pathlib import Path

import click


@click.command()
@click.argument("run", type=click.Path(exists=True, path_type=Path))
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help="Folder to write into.  [default: the run's]",
)
@click.option("--onnx/--no-onnx", default=None, help="Also write ONNX.  [default: if installed]")
def command(run: Path, out: Path | None, onnx: bool | None) -> None:
    """Write a run's policy as one pickle-free file that can fly, and as ONNX.

    RUN is a folder from `windward train`, or a policy file.
    """
    from ..agents.onnx_export import onnx_bytes
    from ..agents.policy import POLICY_FILE, Policy
    from ..sim.errors import InputError
    from ..sim.files import write_atomically

    policy = Policy.load(run)
    source = run / POLICY_FILE if run.is_dir() else run
    target = (out or source.parent) / source.name
    files = {target: source.read_bytes()}
    if onnx is None and find_spec("onnx") is None:
        click.echo("For an ONNX model too: pip install 'windward[onnx]'", err=True)
    elif onnx is not False:
        files[target.with_suffix(".onnx")] = onnx_bytes(policy)
    for path, content in files.items():
        if path.exists() and path.read_bytes() != content:
            raise InputError(f"{path} exists and holds something else: choose another --out")
    task, (calmest, strongest) = policy.task, policy.info["trained_wind_mps"]
    click.echo(
        f"{task.kind} policy for {task.vehicle.name}: action {task.action} at "
        f"{1 / task.period_s:g} Hz, {policy.observation_size} observations, filter {task.safety}, "
        f"trained in mean winds of {calmest:g} to {strongest:g} m/s"
    )
    for path, content in files.items():
        write_atomically(path, content)
        click.echo(f"Wrote {path} ({len(content) / 1000:.0f} kB)")
