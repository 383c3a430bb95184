"""Hashes of what a run trained on, so that `eval` can tell when a score is too kind."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch

from uda_cli.data.prepare import HASH_BYTES, digest
from uda_cli.runs.folder import RunFolder, reading
from uda_cli.runs.tensors import load_tensors, save_tensors


def subject_hash(key: str) -> bytes:
    return digest(key.encode(errors="surrogateescape"))


@dataclass(frozen=True)
class Seen:
    labelled_images: set[bytes]
    labelled_subjects: set[bytes]
    adapted_images: set[bytes]

    @classmethod
    def of(
        cls,
        labelled_images: set[bytes],
        labelled_subjects: Iterable[str | None],
        adapted_images: set[bytes],
    ) -> Self:
        subjects = {subject_hash(key) for key in labelled_subjects if key is not None}
        return cls(labelled_images, subjects, adapted_images)

    def save(self, run: RunFolder) -> None:
        tensors = {
            name: torch.tensor(np.frombuffer(b"".join(sorted(hashes)), np.uint8))
            for name, hashes in vars(self).items()
        }
        save_tensors(run.seen, tensors, {})

    @classmethod
    def load(cls, run: RunFolder) -> Self:
        tensors, _ = load_tensors(run.seen)
        with reading(run.seen):
            tables = {
                name: value.numpy().reshape(-1, HASH_BYTES) for name, value in tensors.items()
            }
            return cls(**{name: set(map(bytes, table)) for name, table in tables.items()})
