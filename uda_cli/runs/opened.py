"""A finished run, read into memory."""

from functools import cached_property

from uda_cli.hardware import choose_hardware
from uda_cli.runs.folder import RunFolder
from uda_cli.runs.seen import Seen
from uda_cli.runs.weights import load_predictor


class OpenedRun:
    def __init__(self, folder: RunFolder, device: str = "auto") -> None:
        self.folder = folder
        self.predictor = choose_hardware(device).place(load_predictor(folder))

    @cached_property
    def seen(self) -> Seen:
        """Read on demand: the model's file is enough to predict with."""
        return Seen.load(self.folder)
