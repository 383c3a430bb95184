"""The files of a run, and who may write them when. No torch here."""

import json
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any, Self

import tomli_w

from uda_cli import choices, console
from uda_cli.data.spec import not_found
from uda_cli.errors import InputError, brief
from uda_cli.files import PARTIAL, check_output, check_text_names, write_whole
from uda_cli.settings import Settings


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.quoted = shlex.quote(str(path))
        self.settings = path / "settings.toml"
        self.model = path / "model.safetensors"
        """Written last: a run that has it is whole."""
        self.method = path / "method.safetensors"
        self.seen = path / "seen.safetensors"
        self.log = path / "metrics.jsonl"
        self.report = path / "report.json"
        self.page = path / "report.html"
        self.checkpoint = path / "checkpoint.safetensors"
        self._files = (
            self.model,
            self.checkpoint,
            self.method,
            self.seen,
            self.report,
            self.page,
            self.log,
            self.settings,
        )

    @classmethod
    def unused(cls, method: str) -> Self:
        paths = (Path("runs", f"{method}-{number}") for number in count(1))
        return cls(next(path for path in paths if not path.exists()))

    @classmethod
    def finished(cls, path: Path) -> Self:
        run = cls(path.parent if path.name == "model.safetensors" else path)
        if not path.exists():
            raise InputError(f"{not_found(path)} Name a folder that `uda train` wrote.")
        if run.checkpoint.exists() and not run.model.exists():
            raise InputError(f"{path} is unfinished. Run: uda train --resume --out {run.quoted}")
        if not run.model.exists():
            raise InputError(
                f"{path} has no {run.model.name}. Name a folder that `uda train` wrote."
            )
        return run

    def saved_choices(self) -> choices.Choices:
        return choices.from_file(self.settings)

    def saved_table(self, section: str) -> dict[str, Any]:
        return choices.table(self.saved_choices(), section)

    def check_writable(self, overwrite: bool) -> None:
        # An attempt that failed before its first checkpoint leaves these, which are worth nothing.
        failed = (self.log, self.settings) if self.log.exists() else ()
        taken = [file for file in self._files if file.exists() and file not in failed]
        if taken and not overwrite:
            resume = "--resume to continue it, or " if taken[0] == self.checkpoint else ""
            raise InputError(
                f"{self.path} already holds a {taken[0].name}. Choose another --out, or pass "
                f"{resume}--overwrite to replace it."
            )
        check_text_names([self.path])
        check_output(self.model, overwrite=True)

    def saved_reasons(self) -> list[str]:
        """Why the run chose its settings: the remarks that head their file."""
        lines = self.settings.read_text(encoding="utf-8-sig").splitlines()
        return [line.removeprefix("# ") for line in lines if line.startswith("# ")]

    @contextmanager
    def claimed(self, overwrite: bool) -> Iterator[None]:
        self.check_writable(overwrite)
        with self.locked():
            self.check_writable(overwrite)  # Another process may have finished meanwhile.
            yield

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other processes out, and leave no empty folder behind."""
        from filelock import FileLock, Timeout

        is_new = not self.path.exists()
        self.path.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.path / ".lock")
        try:
            lock.acquire(timeout=0)
        except Timeout:
            raise InputError(
                f"Another process is writing {self.path}. Wait for it, or choose another --out."
            ) from None
        try:
            yield
        finally:
            with suppress(OSError):
                Path(lock.lock_file).unlink()
                if is_new:
                    self.path.rmdir()
            lock.release()

    @contextmanager
    def training(
        self, settings: Settings, reasons: Sequence[str], start: int
    ) -> Iterator[Callable[[Mapping[str, Any]], None]]:
        """Yield the function that logs a row. The log of an earlier attempt is cut at `start`."""
        rows = self.log.read_text().splitlines(keepends=True) if start and self.log.exists() else []
        kept = [row for row in rows if row.endswith("\n") and json.loads(row)["step"] <= start]
        with self.writing():
            if not start:
                self.checkpoint.unlink(missing_ok=True)
            write_whole(self.log, "".join(kept).encode())
            text = "".join(f"# {reason}\n" for reason in reasons) + tomli_w.dumps(settings.tables())
            write_whole(self.settings, text.encode())
            with self.log.open("a") as log:
                yield lambda row: print(json.dumps(row), file=log, flush=True)

    @contextmanager
    def writing(self) -> Iterator[None]:
        """A finished run that is here already waits aside until the new one is whole."""
        for file in self.path.glob(f".*{PARTIAL}"):
            file.unlink()
        replaced = RunFolder(self.path / "replaced")
        if self.model.exists():
            console.say(f"The old run stays in {replaced.path} until the new one is finished.")
            replaced.path.mkdir(exist_ok=True)
            for file in filter(Path.exists, self._files):
                file.replace(replaced.path / file.name)
        yield
        for file in (self.checkpoint, *replaced._files):
            file.unlink(missing_ok=True)
        with suppress(OSError):
            replaced.path.rmdir()

    def read_report(self) -> dict[str, Any]:
        with reading(self.report):
            return dict(json.loads(self.report.read_bytes()))

    def read_log(self) -> list[dict[str, Any]]:
        with reading(self.log):
            return [json.loads(line) for line in self.log.read_bytes().splitlines()]


@contextmanager
def reading(file: Path) -> Iterator[None]:
    """Report a file of a run that is missing or damaged."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        reason = brief(error, 200)
        raise InputError(
            f"{file} is missing or damaged ({reason}). Copy the run again, or train it anew."
        ) from error
