"""Fetch a publisher's file."""

from http.client import HTTPException
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.request import urlopen

from uda_cli.api import InputError

TIMEOUT_SECONDS = 60


def download(url: str, folder: Path) -> Path:
    """Save a file in a folder under its own name, whole or not at all."""
    path = folder / url.rpartition("/")[2]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".download-", dir=folder) as scratch:
            partial = Path(scratch, path.name)
            with urlopen(url, timeout=TIMEOUT_SECONDS) as response:
                partial.write_bytes(response.read())  # Unlike read(n), this notices a short reply.
            partial.replace(path)
    except (OSError, HTTPException) as error:
        raise InputError(
            f"Could not download {url} to {folder} ({error}). "
            "Try again, or fetch the file yourself and put it there."
        ) from error
    return path
