from pathlib import Path
from typing import Annotated

import typer

from uda_cli.commands import options


def train(
    context: typer.Context,
    source: options.Source = None,
    target: options.Target = None,
    method: Annotated[
        str | None, typer.Option(metavar="NAME", help="Default: auto. See list-plugins.")
    ] = None,
    backbone: options.Backbone = None,
    frozen: options.Frozen = False,
    ordinal: options.Ordinal = False,
    classes: options.Classes = None,
    preset: options.Preset = None,
    image_size: options.ImageSize = None,
    steps: options.Steps = None,
    seed: Annotated[int | None, typer.Option(metavar="N", help="Decides every draw.")] = None,
    device: options.TrainingDevice = None,
    target_mix: options.Mix = None,
    target_labels: options.TargetLabels = None,
    config: options.Config = None,
    assignments: options.Assignments = None,
    out: Annotated[
        Path | None, typer.Option(metavar="RUN", help="Default: a new folder under runs/.")
    ] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Continue the run in --out.")] = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Train a model for the target site.

    A SPEC is [plugin:]path[@part], such as scans/, labels.csv@train or office31:data@amazon.
    """
    from uda_cli import workflow

    settings = options.training_choices(context.params)
    workflow.train(out=out, settings=settings, config=config, resume=resume, overwrite=overwrite)
