"""The words that the datasets' errors share."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from uda_cli.api import InputError


def setting(key: str, value: str = "NAME") -> str:
    """How a user types one of a dataset's settings."""
    return (
        f"the setting {key} (--set source.{key}={value} or target.{key} when training, "
        f"labels.{key} for --labels, data.{key} otherwise)"
    )


@contextmanager
def reading(path: Path, kind: str, mend: str = "Download or copy it again.") -> Iterator[None]:
    """Blame the file for a failure: parsers raise almost anything when given damaged bytes."""
    try:
        yield
    except InputError:
        raise
    except PermissionError as error:
        raise InputError(f"There is no permission to read {path}. Ask for access.") from error
    except Exception as error:
        raise InputError(f"{path} cannot be read as {kind} ({error}). {mend}") from error
