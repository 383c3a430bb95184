"""The finished model, which stands alone, and the rest of the method, for reconstructions."""

from dataclasses import asdict
from typing import Any

import torch

from uda_cli.model.encoder import build_encoder
from uda_cli.model.knowledge import Knowledge
from uda_cli.model.method import Method, build_method
from uda_cli.model.predictor import Predictor, build_head, describe_head
from uda_cli.model.rule import Rule
from uda_cli.registry import METHODS
from uda_cli.runs.folder import RunFolder, reading
from uda_cli.runs.tensors import load_tensors, save_tensors
from uda_cli.runs.told import Told, told_from
from uda_cli.settings import ImageSettings, TaskSettings
from uda_cli.validation import validate_backbone, validate_table


def save_method(run: RunFolder, method: Method[Any], target_count: int) -> None:
    rest = {k: v for k, v in method.state_dict().items() if not k.startswith("encoder.")}
    card = {"method": method.settings.model_dump(), "target_count": target_count}
    save_tensors(run.method, rest, card)


def save_predictor(run: RunFolder, predictor: Predictor) -> None:
    card = {
        "task": predictor.task.model_dump(),
        "images": predictor.images.model_dump(),
        "backbone": predictor.encoder.settings.model_dump(),
        "head": describe_head(predictor.head),
        "told": [asdict(each) for each in predictor.told],
    }
    save_tensors(run.model, predictor.state_dict(), card)


def save_with_rule(run: RunFolder, original: RunFolder, rule: Rule, told: list[Told]) -> None:
    """Another run's model, with only its calibration and decision replaced."""
    tensors, card = load_tensors(original.model)
    del card["format"], card["checksum"]
    card["told"] = [asdict(each) for each in told]
    save_tensors(run.model, tensors | rule.state_dict(), card)


def load_predictor(run: RunFolder) -> Predictor:
    tensors, card = load_tensors(run.model)
    with reading(run.model):
        task, images = TaskSettings(**card["task"]), ImageSettings(**card["images"])
        backbone = validate_backbone(card["backbone"])
        encoder = build_encoder(backbone, images, len(task.views) or 1, load_weights=False)
        told = told_from(card.get("told", []))
        predictor = Predictor(encoder, build_head(card["head"]), task, images, told)
        predictor.cuts = tensors["cuts"]
        predictor.load_state_dict(tensors)
    return predictor.eval()


def load_method(run: RunFolder, predictor: Predictor) -> Method[Any]:
    tensors, card = load_tensors(run.method)
    with reading(run.method):
        name = card["method"]["name"]
        settings = validate_table(METHODS.get(name).settings, "method", card["method"])
        encoder = predictor.encoder
        nothing = Knowledge(torch.full((card["target_count"],), -1))
        method = build_method(settings, predictor.task, encoder, nothing)
        method.load_state_dict(tensors | encoder.state_dict(prefix="encoder."))
    return method.eval()
