from typing import Annotated

import typer
from rich.filesize import decimal

from uda_cli import console
from uda_cli.commands import options


def cache(
    clear: Annotated[bool, typer.Option("--clear", help="Delete it; runs rebuild it.")] = False,
    as_json: options.Json = False,
) -> None:
    """Show or clear the cache of decoded images."""
    from uda_cli.data import cache

    if clear:
        console.say(f"Freed {decimal(cache.clear())}.")
    files = cache.files()
    size = sum(file.stat().st_size for file in files)
    images, features = (sum(f.suffix == kind for f in files) for kind in (".images", ".features"))
    if as_json:
        folder = str(cache.folder())
        console.show_json({"folder": folder, "bytes": size, "images": images, "features": features})
    else:
        console.show(
            f"{cache.folder()} holds {decimal(size)}: "
            f"{images} sets of images and {features} of frozen features."
        )
