import shutil
from pathlib import Path

import pytest
from PIL import Image

from uda_cli.data.sheet import draw_sheet
from uda_cli.evaluation import reconstruct


@pytest.fixture
def drawn(monkeypatch):
    """The rows of each sheet, by the name of its file."""
    sheets, write = {}, reconstruct.write_whole
    monkeypatch.setattr(reconstruct, "draw_sheet", lambda *sheet: sheet)

    def keep(path, sheet):
        sheets[path.name] = sheet[0]
        write(path, draw_sheet(*sheet))

    monkeypatch.setattr(reconstruct, "write_whole", keep)
    return sheets


def test_dlarec_learns_to_reconstruct_and_draws_it_large(train, uda, drawn):
    train("--method", "dlarec", "--steps", 80)
    uda("export-recon", "run", "--out", "pictures")
    rows = drawn["reconstructions.png"]
    assert list(rows) == ["source", "source, reconstructed", "target", "target, reconstructed"]
    pairs = zip(rows["target"], rows["target, reconstructed"], strict=True)
    assert all(abs(real.mean() - rebuilt.mean()) < 20 for real, rebuilt in pairs)
    assert Image.open("pictures/reconstructions.png").height >= 4 * 100
    assert "--overwrite" in uda("export-recon", "run", "--out", "pictures", status=2).err


def test_rcg_draws_the_walk_through_the_grades_and_the_other_style(train, uda, drawn):
    train("--method", "rcg", "--ordinal")
    uda("export-recon", "run", "--out", "pictures", "--count", 3)
    walk = [f"as grade {grade}" for grade in "012"]
    assert list(drawn["target.png"]) == ["target", "reconstruction", *walk, "in a source style"]
    assert all(len(row) == 3 for row in drawn["source.png"].values())


@pytest.mark.parametrize(
    "flags",
    [["--method", "source-only"], ["--method", "dlarec", "--set", "method.reconstruction=none"]],
)
def test_a_run_without_a_decoder_is_refused(train, uda, flags):
    train(*flags)
    assert "no decoder" in uda("export-recon", "run", "--out", "pictures", status=2).err
    assert not Path("pictures").exists()


def test_a_source_that_has_gone_is_left_out(train, uda, drawn):
    train("--method", "dlarec")
    shutil.rmtree("source")
    said = uda("export-recon", "run", "--out", "pictures", "--data", "target").err
    assert "source.spec" in said
    assert list(drawn["reconstructions.png"]) == ["target", "target, reconstructed"]
