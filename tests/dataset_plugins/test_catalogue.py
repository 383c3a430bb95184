import subprocess
import sys
from pkgutil import resolve_name

import pytest

from dataset_plugins.layouts import PLUGINS, parts, write
from uda_cli.api import InputError

NAMES = [point.name for point in PLUGINS if point.module == "uda_datasets.catalogue"]


@pytest.mark.parametrize("name", NAMES)
def test_each_plugin_describes_itself(name):
    plugin = PLUGINS[name].load()
    assert callable(resolve_name(plugin.build))
    assert all(field.description for field in plugin.settings.model_fields.values())
    assert name in ("folder", "table", "list") or (plugin.citation and plugin.obtain)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("wrong", ["empty", "other/notes.bin"])
def test_a_path_that_holds_something_else_is_refused_by_name(tmp_path, name, wrong):
    (tmp_path / "empty").mkdir()
    write(tmp_path / "other/notes.bin", bytes(range(256)))
    with pytest.raises(InputError, match=tmp_path.name):
        parts(name, tmp_path / wrong)


def test_the_catalogue_imports_no_heavy_library():
    code = "import sys, uda_datasets.catalogue; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"torch", "numpy", "pandas", "scipy", "charset_normalizer"} & set(loaded)
