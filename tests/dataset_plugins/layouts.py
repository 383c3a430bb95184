"""Build miniature datasets and list them. Listing decodes nothing, so images are empty files."""

from importlib.metadata import entry_points
from pkgutil import resolve_name

from uda_cli.api import Query, Record, Skipped

PLUGINS = entry_points(group="uda.datasets")
DICOM = bytes(128) + b"DICM"


def write(path, content=b""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def touch(root, *names):
    for name in names:
        write(root / name)


def listing(name, path, labelled=True, **settings):
    plugin = PLUGINS[name].load()
    return resolve_name(plugin.build)(Query(path, plugin.settings(**settings), labelled))


def parts(name, path, **options):
    return {part: list(items) for part, items in listing(name, path, **options).parts.items()}


def rows(items, root):
    """Each record as (path below the root, label, subject)."""
    return [
        (item.images[0].relative_to(root).as_posix(), item.label, item.subject)
        for item in items
        if isinstance(item, Record)
    ]


def labels(name, path, **options):
    """The labels of each part's records, whose files must all exist."""
    found = {}
    for part, items in parts(name, path, **options).items():
        records = [item for item in items if isinstance(item, Record)]
        assert all(image.exists() for record in records for image in record.images)
        found[part] = [record.label for record in records]
    return found


def reasons(items):
    return [item.reason for item in items if isinstance(item, Skipped)]
