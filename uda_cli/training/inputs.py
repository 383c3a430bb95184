"""Loads a plan's images into the form that the loop trains on."""

from dataclasses import dataclass

import numpy as np

from uda_cli import console
from uda_cli.data import prepare
from uda_cli.data.feed import Domain
from uda_cli.data.pool import Item
from uda_cli.data.split import held_out
from uda_cli.data.store import Store, store_images
from uda_cli.errors import InputError
from uda_cli.model.encoder import Encoder
from uda_cli.runs.seen import Seen
from uda_cli.training.frozen import frozen_outputs
from uda_cli.training.hardware import Hardware
from uda_cli.training.plan import Plan


@dataclass(frozen=True)
class Inputs:
    source: Domain
    labels: np.ndarray
    held_out: Domain
    held_out_labels: np.ndarray
    target: Domain | None
    seen: Seen
    fingerprints: dict[str, str]
    """Hashes of the images and labels that training depends on."""

    @property
    def target_count(self) -> int:
        return len(self.target or ())


def load_inputs(plan: Plan, encoder: Encoder, hardware: Hardware) -> Inputs:
    settings = plan.settings
    stores = _readable_stores(plan)
    frozen = {
        name: frozen_outputs(encoder, store, settings.images, hardware, name)
        for name, store in stores.items()
        if encoder.frozen_blocks
    }

    def domain(name: str, rows: np.ndarray) -> Domain:
        return Domain(stores[name].pixels, rows, frozen.get(name))

    def identities(name: str, rows: np.ndarray) -> set[bytes]:
        return {stores[name].identities[row] for row in rows}

    rows, labels = stores["source"].rows, np.array(plan.labels)
    order = np.lexsort((labels, rows))[np.count_nonzero(rows < 0) :]
    rows, labels = rows[order], labels[order]
    if len(np.unique(labels)) < 2:
        raise InputError("The source's readable images all have one class. Two are needed.")
    subjects = np.array([plan.source[index].subject_key for index in order], object)
    held = held_out(rows, subjects.tolist(), labels, settings.train.holdout)

    target_rows = np.sort(stores["target"].rows) if plan.target else np.zeros(0, int)
    target_rows = target_rows[target_rows >= 0]
    _warn_of_repeats(rows, labels, identities("source", rows) & identities("target", target_rows))
    content = {
        "source images": b"".join(stores["source"].identities[row] for row in rows),
        "source labels and subjects": labels.tobytes() + held.tobytes(),
        "target images": b"".join(stores["target"].identities[row] for row in target_rows),
    }
    return Inputs(
        source=domain("source", rows[~held]),
        labels=labels[~held],
        held_out=domain("source", rows[held]),
        held_out_labels=labels[held],
        target=domain("target", target_rows) if plan.target else None,
        seen=Seen.of(
            labelled_images=identities("source", rows[~held]),
            labelled_subjects=subjects[~held],
            adapted_images=identities("target", target_rows),
        ),
        fingerprints={name: prepare.digest(value).hex() for name, value in content.items()},
    )


def _warn_of_repeats(rows: np.ndarray, labels: np.ndarray, in_both: set[bytes]) -> None:
    """`rows` is sorted, so copies of an image are neighbours."""
    if conflicts := len(set(rows[1:][(np.diff(rows) == 0) & (np.diff(labels) != 0)])):
        console.warn(
            f"{conflicts:,} source images occur with different labels. `uda inspect` lists them."
        )
    if in_both:
        console.warn(f"{len(in_both):,} of the target's images are also in the source.")


def _readable_stores(plan: Plan) -> dict[str, Store]:
    """Decode both domains before refusing either, so that one message lists every bad file."""
    inputs: dict[str, list[Item]] = {"source": plan.source, "target": plan.target}
    stores = {
        name: store_images(items, plan.settings.images, name)
        for name, items in inputs.items()
        if items
    }
    prepare.refuse(
        *(
            prepare.complaint(
                f"The {name}",
                name,
                store.problems,
                len(store.rows),
                getattr(plan.settings, name).skip_unreadable,
            )
            for name, store in stores.items()
        )
    )
    return stores
