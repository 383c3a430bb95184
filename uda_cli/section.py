"""The base of every group of settings, the core's and the plugins' alike."""

import json
from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic import BaseModel, BeforeValidator, ConfigDict


class Section(BaseModel):
    """One table of the settings file. Unknown keys and wrongly typed values are refused."""

    model_config = ConfigDict(
        extra="forbid", strict=True, frozen=True, allow_inf_nan=False, defer_build=True
    )


def _number_as_text(value: Any) -> Any:
    return str(value) if type(value) in (int, float) else value


def _as_list(value: Any) -> Any:
    if isinstance(value, str):
        return [item.strip() for item in value.split(",") if item.strip()]
    return value if isinstance(value, list) else [value]


Text = Annotated[str, BeforeValidator(_number_as_text)]
"""A name, which may look like a number."""

CommaSeparated = BeforeValidator(_as_list)
"""Lets a list of names be typed as `a,b,c`."""

Names = Annotated[list[Text], CommaSeparated]


def describe_settings(model: type[Section]) -> list[dict[str, Any]]:
    """Each setting's name, default (None if it has none) and meaning, with any fixed choices."""
    rows = []
    for name, field in model.model_fields.items():
        default = None if field.is_required() else field.get_default(call_default_factory=True)
        meaning = [field.description or ""]
        if get_origin(field.annotation) is Literal:
            meaning.append(f"[{' | '.join(map(str, get_args(field.annotation)))}]")
        value = json.loads(json.dumps(default, default=str))
        rows.append({"name": name, "default": value, "description": " ".join(meaning).strip()})
    return rows
