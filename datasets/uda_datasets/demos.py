"""Descriptions of the two demos, which need no download."""

from uda_cli.api import DatasetPlugin
from uda_datasets.catalogue import FUNDUS

DIGITS = DatasetPlugin(
    summary="Digits drawn from a font (@source), and real handwritten ones (@target, @test)",
    citation="Handwritten digits: Alpaydin and Kaynak, 1998, as shipped with scikit-learn",
    build="uda_datasets.demo_digits:read",
    defaults={"images.preset": "digits"},
    needs_path=False,
)

GRADES = DatasetPlugin(
    summary="Generated discs in five grades, by one camera (@source) and another (@target, @test)",
    build="uda_datasets.demo_grades:read",
    defaults=FUNDUS,
    needs_path=False,
)
