"""The base of every group of settings, the core's and the plugins' alike."""

from typing import Annotated, Any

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
