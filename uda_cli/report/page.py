"""Writes a run's record, and the one self-contained page that shows it."""

import base64
import json
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

import jinja2

from uda_cli import console
from uda_cli.data.prepare import digest
from uda_cli.data.spec import parse_spec
from uda_cli.errors import InputError
from uda_cli.evaluation import wording
from uda_cli.evaluation.wording import vanished_classes
from uda_cli.files import write_whole
from uda_cli.runs.folder import RunFolder
from uda_cli.settings import InputSettings
from uda_cli.told import describe_told, told_from


def publish(run: RunFolder, record: Mapping[str, Any]) -> None:
    page = _render(record, run.read_log())
    write_whole(run.report, (json.dumps(record) + "\n").encode())
    write_whole(run.page, page.encode(errors="backslashreplace"))


def add_evaluation(run: RunFolder, data: InputSettings, scores: Mapping[str, Any]) -> None:
    """A run that cannot be written to is still scored."""
    specs = [parse_spec(text) for text in data.spec]
    key = digest(repr([str(spec) for spec in specs]).encode()).hex()
    entry = {key: {**scores, "data": ", ".join(spec.short() for spec in specs)}}
    try:
        with run.locked():
            record = run.read_report()
            publish(run, record | {"evaluations": record.get("evaluations", {}) | entry})
    except (InputError, OSError) as error:
        console.warn(f"These scores were not added to the run's report: {error}")
    else:
        console.say(f"Added to {run.page}.")


def _render(record: Mapping[str, Any], log: list[dict[str, Any]]) -> str:
    pages = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters["count"] = "{:,}".format
    pages.filters["svg"] = lambda svg: f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"
    predicted = record.get("predicted_counts") or [0] * len(record["classes"])
    return pages.get_template("page.html").render(
        record,
        log=log,
        figures=import_module("uda_cli.report.figures") if record.get("figures") else None,
        wording=wording,
        describe_told=lambda told, *opening: describe_told(told_from(told or []), *opening),
        vanished=vanished_classes(record["source_counts"], predicted, record["classes"]),
    )
