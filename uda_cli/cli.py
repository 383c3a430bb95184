"""The `uda` command, and the exit status of each kind of failure."""

import atexit
import gc
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from uda_cli import __version__, console, launch
from uda_cli.commands import (
    cache,
    calibrate,
    compare,
    eval,
    export_onnx,
    export_recon,
    inspect,
    list_plugins,
    predict,
    suggest,
    train,
)
from uda_cli.errors import InputError, TrainingError

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
app.command("train")(train.train)
app.command("eval")(eval.evaluate)
app.command("predict")(predict.predict)
app.command("suggest")(suggest.suggest)
app.command("calibrate")(calibrate.calibrate)
app.command("export-onnx")(export_onnx.export_onnx)
app.command("export-recon")(export_recon.export_recon)
app.command("inspect")(inspect.inspect)
app.command("compare", context_settings={"allow_extra_args": True})(compare.compare)
app.command("list-plugins")(list_plugins.list_plugins)
app.command("cache")(cache.cache)


def _show_version(asked: bool) -> None:
    if asked:
        console.show(f"uda {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Train on labelled images from one site and unlabelled ones from another."""
    if launch.processes() > 1 and context.invoked_subcommand != "train":
        raise InputError(f"Only train runs under torchrun. Run: uda {context.invoked_subcommand}")


def main(arguments: Sequence[str] | None = None) -> None:
    try:
        app(arguments, prog_name="uda")
    except InputError as error:
        _fail(str(error), 2)
    except PermissionError as error:
        _fail(f"You may not use {error.filename}. Change its permissions, or name another.", 2)
    except (TrainingError, OSError) as error:
        _fail(str(error), 1)
    except (RuntimeError, MemoryError) as error:
        signs = ("out of memory", "can't allocate memory")
        if isinstance(error, RuntimeError) and not any(sign in str(error) for sign in signs):
            raise
        _fail(
            "Out of memory. Lower the batch with --set train.batch_size=N, or --image-size; or "
            "trade time for memory with --set backbone.checkpointing=true.",
            1,
        )


def run() -> None:
    """`main` as a process. Searching torch's objects for garbage is a quarter of a short one."""
    gc.set_threshold(2000, 50, 100)
    atexit.register(gc.freeze)
    main()


def _fail(message: str, status: int) -> None:
    console.say(f"Error: {message.strip()}", "red")
    sys.exit(status)
