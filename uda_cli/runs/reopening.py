"""Takes settings from a run, to continue it or to use it on its own target. No torch here."""

from typing import Any

from uda_cli import choices
from uda_cli.choices import Choices
from uda_cli.data.spec import parse_spec
from uda_cli.errors import InputError
from uda_cli.runs.folder import RunFolder
from uda_cli.settings import INPUTS, InputSettings
from uda_cli.validation import validate, validate_input


def data_input(run: RunFolder, specs: list[str], table: dict[str, Any]) -> InputSettings:
    """What --data and `--set data.KEY` name, or else the run's target."""
    if specs or "spec" in table:
        return validate_input("data", table | ({"spec": specs} if specs else {}))
    target = run.saved_table("target")
    if not target.get("spec"):
        raise InputError(f"{run.path} was trained without a target. Name images with --data.")
    settings = validate_input("data", target | table)
    for spec in map(parse_spec, settings.spec):
        if spec.path and not spec.path.exists():
            raise InputError(f"The run's target, {spec.path}, is gone. Name images with --data.")
    return settings


def resumed_choices(run: RunFolder, chosen: Choices) -> Choices:
    """The run's own settings. Only how the data is found may differ; its content is checked."""
    if not run.log.exists():
        raise InputError(f"{run.path} holds no run to resume. Remove --resume to start one.")
    saved = run.saved_choices()
    left_open = ("backbone.name", "train.device", "train.precision")
    chosen = {
        key: value for key, value in chosen.items() if key not in left_open or value != "auto"
    }
    asked = choices.dotted(validate(choices.override(saved, chosen)).tables())
    for key in chosen:
        if key.partition(".")[0] not in INPUTS and asked.get(key) != saved.get(key):
            raise InputError(
                f"{run.path} was started with {key} = {saved.get(key)}, not {asked.get(key)}. "
                "Resume with --out alone, or start a new run."
            )
    return saved | chosen
