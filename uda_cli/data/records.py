"""What a dataset plugin returns: a list of where the images are, never decoded files."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from uda_cli.section import Section

if TYPE_CHECKING:
    import numpy as np

S = TypeVar("S", bound=Section)

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xls")
IMAGE_SUFFIXES = {
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".jp2", ".png", ".tif", ".tiff"),
    *(".bmp", ".gif", ".webp", ".avif", ".ppm", ".pgm", ".dcm", ".dicom"),
}


@dataclass(frozen=True, slots=True, eq=False)
class Packed:
    """An image that has no file of its own, such as one row of MNIST."""

    name: str
    """Unique in its dataset and usable as a file name, such as `mnist-train-00042`."""
    pixels: "np.ndarray"
    """uint8, height x width or height x width x 3."""

    def __str__(self) -> str:
        return self.name


ImageSource = Path | Packed


@dataclass(frozen=True, slots=True)
class Record:
    """One thing to classify. A path that does not exist is fine: the core reports them all."""

    images: tuple[ImageSource, ...]
    """One image, or one for each of `Listing.views`."""
    label: str | None = None
    subject: str | None = None
    """The patient or person, unique within `Listing.site`."""


@dataclass(frozen=True, slots=True)
class Skipped:
    """A row that the dataset leaves out. The core counts these by reason and tells the user."""

    name: str
    reason: str


@dataclass(frozen=True)
class Query(Generic[S]):
    """What the core asks of a dataset plugin."""

    path: Path
    settings: S
    labelled: bool = True
    """False when labels will be thrown away, so that nothing about them may raise an error."""


@dataclass(frozen=True)
class Listing:
    """A dataset's answer. Only the chosen parts are iterated, once, so generators cost nothing."""

    parts: Mapping[str, Iterable[Record | Skipped]]
    """Disjoint splits or domains by name. A dataset without parts has the single key ""."""
    site: Path | None = None
    """The folder within which subject ids are unique; by default the query's path."""
    views: tuple[str, ...] = ()
    """The name of each image of a multi-view record."""
    aliases: Mapping[str, str] = field(default_factory=dict)
    """Other names for parts, such as `rw` for `real_world`."""
    defaults: Mapping[str, Any] = field(default_factory=dict)
    """Like the plugin's own `defaults`, for those that depend on the files."""
    notes: Sequence[str] = ()
    """What was guessed, for the user to check."""
    pinned: Mapping[str, Any] = field(default_factory=dict)
    """The plugin's settings as the run should save them, such as a folder made absolute."""
