"""Where a run's losses go: its own log and, if asked, TensorBoard."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from uda_cli.runs.folder import RunFolder
from uda_cli.settings import Settings

LogRow = dict[str, float | str]


@contextmanager
def logs(
    run: RunFolder, settings: Settings, reasons: Sequence[str], start: int
) -> Iterator[Callable[[LogRow], None]]:
    with run.training(settings, reasons, start) as write:
        if not settings.report.tensorboard:
            yield write
            return
        from torch.utils.tensorboard import SummaryWriter

        def write_both(row: LogRow) -> None:
            write(row)
            for name, value in row.items():
                if name not in ("step", "stage"):
                    board.add_scalar(f"loss/{name}", value, row["step"])

        # Purging hides what an earlier attempt logged after the step that this one starts from.
        with SummaryWriter(run.path / "tensorboard", purge_step=start + 1) as board:
            yield write_both
