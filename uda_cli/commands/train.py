from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from uda_cli import choices, console
from uda_cli.commands import options
from uda_cli.errors import InputError

if TYPE_CHECKING:
    from uda_cli.runs.folder import RunFolder


def train(
    source: Annotated[
        list[str] | None, typer.Option(metavar="SPEC", help="Labelled images; repeat to pool.")
    ] = None,
    target: Annotated[
        list[str] | None,
        typer.Option(metavar="SPEC", help="The second site's images; their labels are not read."),
    ] = None,
    method: Annotated[str | None, typer.Option(metavar="NAME", help="See list-plugins.")] = None,
    backbone: Annotated[
        str | None, typer.Option(metavar="NAME", help="A plugin, or any timm model.")
    ] = None,
    frozen: Annotated[
        bool, typer.Option("--frozen", help="Compute the backbone's features once.")
    ] = False,
    ordinal: Annotated[
        bool, typer.Option("--ordinal", help="The classes are ordered grades.")
    ] = False,
    classes: options.Classes = None,
    preset: options.Preset = None,
    image_size: options.ImageSize = None,
    steps: Annotated[int | None, typer.Option(metavar="N", help="Batches to train on.")] = None,
    seed: Annotated[int | None, typer.Option(metavar="N", help="Decides every draw.")] = None,
    device: Annotated[
        str | None, typer.Option(metavar="D", help="auto, cpu, mps, cuda or cuda:N.")
    ] = None,
    config: Annotated[
        Path | None, typer.Option(metavar="FILE.toml", help="Settings, or a recipe's name.")
    ] = None,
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
    from uda_cli.recipes import settings_file
    from uda_cli.runs.folder import RunFolder
    from uda_cli.training.needs import check_inputs
    from uda_cli.validation import validate

    flags = {
        "source.spec": source or None,
        "target.spec": target or None,
        "method.name": method,
        "backbone.name": backbone,
        "backbone.frozen": frozen,
        "task.ordinal": ordinal,
        "task.classes": classes,
        "images.preset": preset,
        "images.size": image_size,
        "train.steps": steps,
        "train.seed": seed,
        "train.device": device,
    }
    typed = options.given(flags) | choices.from_assignments(assignments or [])
    chosen = choices.override(choices.from_file(settings_file(config)) if config else {}, typed)
    if resume:
        if out is None or overwrite:
            raise InputError("--resume needs --out with the run to continue, and no --overwrite.")
        chosen = _resumed_choices(RunFolder(out), chosen)
    checked = validate(chosen)
    check_inputs(checked)
    run = RunFolder(out) if out else RunFolder.unused(checked.method.name)
    if resume and run.model.exists():
        console.say(f"{run.path} is already finished.")
        return
    run.check_writable(overwrite or resume)

    from uda_cli.training.plan import make_plan

    with run.locked():
        run.check_writable(overwrite or resume)  # Another process may have finished meanwhile.
        plan = make_plan(chosen)
        from uda_cli.training.job import run_job

        run_job(plan, run, resume=resume)


def _resumed_choices(run: "RunFolder", chosen: dict[str, Any]) -> dict[str, Any]:
    """The run's own settings. Only how the data is found may differ; its content is checked."""
    from uda_cli.validation import validate

    if not run.log.exists():
        raise InputError(f"{run.path} holds no run to resume. Remove --resume to start one.")
    saved = run.saved_choices()
    chosen = {key: value for key, value in chosen.items() if value != "auto"}
    asked = choices.dotted(validate(choices.override(saved, chosen)).tables())
    for key in chosen:
        if not key.startswith(("source.", "target.")) and asked.get(key) != saved.get(key):
            raise InputError(
                f"{run.path} was started with {key} = {saved.get(key)}, not {asked.get(key)}. "
                "Resume with --out alone, or start a new run."
            )
    return saved | chosen
