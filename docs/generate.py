"""Writes commands.md and settings.md from the code. Usage: python docs/generate.py"""

import json
from pathlib import Path

from typer.main import get_command

from uda_cli.cli import app
from uda_cli.registry import BACKBONES, METHODS
from uda_cli.section import Section, describe_settings
from uda_cli.settings import BackboneSettings
from uda_cli.validation import CORE_SECTIONS
from uda_methods.settings import ClassifierSettings

INTRODUCTION = """# Settings

Give these as `--set section.key=value`, or as tables of a TOML file for `--config`. A list may be
typed as `a,b,c`. Unknown names and wrong types are refused before any work.

These are the plain defaults. `train` fits many to the backbone, the preset and the data, and saves
what it used in the run's `settings.toml`. Other commands take `source`'s keys as `data.KEY`, and
[datasets.md](datasets.md) has each dataset's own. `docs/generate.py` writes this page.
"""
COMMANDS = """# Commands

Results go to standard output, and progress to standard error, as plain lines unless that is a
terminal. The exit status is 0, or 2 for bad settings or input, or 1 for any other failure.
`uda --version` prints the version, and `uda --install-completion` sets up your shell's completion.
`docs/generate.py` writes this page.
"""


def table(title: str, model: type[Section], leave_out: set[str]) -> str:
    lines = [f"## {title}", "", "| Key | Default | Meaning |", "| --- | --- | --- |"]
    for row in describe_settings(model):
        if row["name"] not in leave_out:
            default = "" if row["default"] is None else f"`{json.dumps(row['default'])}`"
            meaning = row["description"].replace(" |", ",")
            lines.append(f"| `{row['name']}` | {default} | {meaning} |")
    return "\n".join(lines) + "\n"


def settings_page() -> str:
    sections = [
        table(
            "`source`, `target` and `target_labels`" if name == "source" else f"`{name}`",
            model,
            set(),
        )
        for name, model in (CORE_SECTIONS | {"backbone": BackboneSettings}).items()
        if not name.startswith("target")
    ]
    shared = set(BackboneSettings.model_fields)
    sections += [
        table(f"`backbone`, for {n}", BACKBONES.get(n).settings, shared) for n in BACKBONES.names()
    ]
    sections.append(table("`method`, for all but tpn", ClassifierSettings, {"name"}))
    sections += [
        table(f"`method`, for {n}", METHODS.get(n).settings, set(ClassifierSettings.model_fields))
        for n in METHODS.names()
        if METHODS.get(n).settings is not ClassifierSettings
    ]
    return "\n".join([INTRODUCTION, *sections])


def commands_page() -> str:
    sections = [COMMANDS]
    for name, command in get_command(app).commands.items():
        lines = [
            f"## `uda {name}`",
            "",
            command.help,
            "",
            "| Argument | Meaning |",
            "| --- | --- |",
        ]
        for each in command.params:
            flag = each.opts[0] if each.param_type_name == "option" else ""
            usage = f"{flag} {each.metavar or ''}".strip() or each.name.upper()
            notes = ["Required."] * each.required + [f"Default: {each.default}."] * bool(
                each.default
            )
            lines.append(f"| `{usage}` | {' '.join([each.help, *notes])} |")
        sections.append("\n".join(lines) + "\n")
    return "\n".join(sections)


PAGES = {"commands.md": commands_page, "settings.md": settings_page}

if __name__ == "__main__":
    for name, page in PAGES.items():
        Path(__file__).with_name(name).write_text(page(), encoding="utf-8")
