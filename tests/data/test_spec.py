from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from uda_cli.data.spec import Spec, parse_spec
from uda_cli.errors import InputError


@pytest.mark.parametrize(
    ("text", "plugin", "path", "part"),
    [
        ("scans/", "folder", "scans", None),
        ("one.png", "folder", "one.png", None),
        ("labels.csv@test", "table", "labels.csv", "test"),
        ("Labels.XLSX", "table", "Labels.XLSX", None),
        ("amazon.txt", "list", "amazon.txt", None),
        ("mnist:data/digits@train", "mnist", "data/digits", "train"),
        ("office-home:data@Real World", "office-home", "data", "Real World"),
        ("demo-grades@target", "demo-grades", None, "target"),
        ("me@work/labels.csv", "table", "me@work/labels.csv", None),
        ("me@work/labels.csv@train", "table", "me@work/labels.csv", "train"),
        (r"C:\scans\labels.csv@train", "table", r"C:\scans\labels.csv", "train"),
        ("mnist:~/digits", "mnist", Path.home() / "digits", None),
    ],
)
def test_reading(text, plugin, path, part):
    assert parse_spec(text) == Spec(plugin, path and Path(path), part)


@pytest.mark.parametrize("name", ["mnist", "mnist:old", "scans@2020", "usps:a@b", "looks.csv"])
def test_a_path_that_exists_as_typed_wins(name):
    Path(name).mkdir()
    assert parse_spec(name) == Spec("folder", Path(name), None)
    assert parse_spec(f"{name}@train") == Spec("folder", Path(name), "train")


def test_a_wrong_plugin_gets_the_nearest():
    with pytest.raises(InputError, match="Did you mean 'mnist'"):
        parse_spec("mnits:data@train")


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text("ab:@ .-é~", min_size=1, max_size=8), st.sampled_from([None, "train", "a b"]))
def test_the_saved_form_of_any_folder_reads_back(name, part):
    folder = Path("data", f"x{name}")
    folder.mkdir(parents=True, exist_ok=True)
    spec = parse_spec(f"{folder}@{part}" if part else str(folder))
    assert spec == Spec("folder", folder, part)
    assert parse_spec(str(spec)) == Spec("folder", folder.absolute(), part)


@given(st.text(max_size=400))
def test_any_text_is_read_or_refused(text):
    try:
        assert isinstance(parse_spec(text), Spec)
    except InputError as error:
        assert str(error)
