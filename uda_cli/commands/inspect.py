from pathlib import Path
from typing import Annotated, Any

import typer

from uda_cli import console
from uda_cli.commands import options
from uda_cli.errors import listed
from uda_cli.files import check_output

_MOST_SHOWN = 20


def inspect(
    spec: Annotated[list[str], typer.Argument(metavar="SPEC", help="The images; several pool.")],
    classes: options.Classes = None,
    ordinal: Annotated[
        bool, typer.Option("--ordinal", help="Check the classes as ordered grades.")
    ] = False,
    preset: options.Preset = None,
    image_size: options.ImageSize = None,
    sheet: Annotated[
        Path | None, typer.Option(metavar="FILE.png", help="Draw what the model will see.")
    ] = None,
    assignments: options.Assignments = None,
    as_json: options.Json = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the sheet.")] = False,
) -> None:
    """Check a dataset before training on it.

    Counts classes, subjects and sizes, and finds unreadable files and duplicates.
    """
    flags = {
        "data.spec": spec,
        "task.classes": classes,
        "task.ordinal": ordinal,
        "images.preset": preset,
        "images.size": image_size,
    }
    chosen = options.given(flags) | options.assigned(assignments)
    if sheet:
        check_output(sheet, overwrite, ".png")

    from uda_cli.data.inspection import inspect_input

    findings = inspect_input(chosen, sheet)
    if as_json:
        console.show_json(findings)
    else:
        _show(findings)
    console.say(f"Wrote {sheet}" if sheet else "See what the model will see with --sheet FILE.png.")


def _show(findings: dict[str, Any]) -> None:
    sizes = (f"{name} {w} x {h}" for name, (w, h) in (findings["sizes"] or {}).items())
    duplicates = sorted(findings["duplicates"], key=lambda group: not group["conflicting"])
    conflicts = sum(group["conflicting"] for group in duplicates)
    facts = {
        "records": f"{findings['n']:,} ({findings['unlabelled']:,} without a label)",
        "parts": listed(findings["parts"]) or "none",
        "views": listed(findings["views"]) or "one",
        "subjects": f"{findings['subjects']:,}" if findings["subjects"] else "not named",
        "sizes": listed(sizes) or "unknown",
        "preset": findings["preset"],
        "classes": f"{len(findings['classes'])}, {'' if findings['ordinal'] else 'not '}ordered",
        "unreadable": f"{len(findings['unreadable']):,}",
        "duplicates": f"{len(duplicates):,} groups ({conflicts:,} with conflicting labels)",
    }
    for name, value in facts.items():
        console.show(f"{name:11} {value}")
    if findings["classes"]:
        counts = zip(findings["classes"], findings["counts"], strict=True)
        console.show_table("Classes", ["class", "records"], counts)
    _show_some("Subjects in more than one part", findings["subjects_in_several_parts"])
    _show_some("Unreadable", [f"{f['image']}: {f['reason']}" for f in findings["unreadable"]])
    _show_some("Duplicates", [_duplicate_line(group) for group in duplicates])


def _duplicate_line(group: dict[str, Any]) -> str:
    conflict = f" (labelled {listed(group['labels'])})" if group["conflicting"] else ""
    return listed(group["images"], 4) + conflict


def _show_some(title: str, lines: list[str]) -> None:
    if lines:
        console.show(f"\n{title}", "bold")
        rest = [f"and {len(lines) - _MOST_SHOWN:,} more, which --json lists"]
        console.show("\n".join(lines[:_MOST_SHOWN] + (rest if len(lines) > _MOST_SHOWN else [])))
