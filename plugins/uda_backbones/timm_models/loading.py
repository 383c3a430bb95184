"""Creates a timm model with the weights that were asked for, or says why it cannot."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import timm
import torch
from timm.models import get_pretrained_cfg, split_model_name_tag

from uda_backbones.timm_models import TimmSettings
from uda_cli.api import InputError, brief, listed, suggestion
from uda_cli.nn import BackboneRequest


def create_model(request: BackboneRequest[TimmSettings]) -> Any:
    settings, name = request.settings, request.settings.name
    published = _published_config(name)
    options: dict[str, Any] = {"num_classes": 0, "in_chans": request.channels}
    if published is not None and published.fixed_input_size:
        options["img_size"] = request.size
    create = partial(timm.create_model, name, **options)
    if request.load_weights and settings.weights:
        return _with_local_weights(create, settings)
    if request.load_weights and settings.pretrained:
        return _with_published_weights(create, name)
    return _with_random_weights(create, name)


def _published_config(name: str) -> Any:
    architecture, tag = split_model_name_tag(name)
    if not timm.is_model(architecture):
        known = [*timm.list_models(), "digit-net", "lenet"]
        hint = suggestion(
            architecture.rpartition("/")[2], known, "Name a timm model, such as resnet50."
        )
        raise InputError(f"There is no backbone '{name}'. {hint}")
    try:
        return get_pretrained_cfg(name)
    except RuntimeError:
        tagged = timm.list_pretrained(f"{architecture}.*")
        raise InputError(
            f"{architecture} has no weights '{tag}'. {suggestion(name, tagged)}"
        ) from None


def _with_random_weights(create: Callable[..., Any], name: str) -> Any:
    try:
        return create()
    except (AssertionError, RuntimeError, TypeError, ValueError) as error:
        raise InputError(
            f"{name} cannot be built for these images ({error}). Change --image-size or --backbone."
        ) from error


def _with_published_weights(create: Callable[..., Any], name: str) -> Any:
    try:
        return create(pretrained=True)
    except Exception as error:  # The hub, its HTTP client and timm each have their own errors.
        _with_random_weights(create, name)  # Raises if the weights are not what is at fault.
        reason = brief(error, 160)
        raise InputError(
            f"The pretrained weights of {name} could not be loaded ({reason}). Without internet, "
            "copy the model's model.safetensors from huggingface.co/timm and pass "
            "--set backbone.weights=FILE. To start from random weights on purpose, pass "
            "--set backbone.pretrained=false."
        ) from error


def _with_local_weights(create: Callable[..., Any], settings: TimmSettings) -> Any:
    file = Path(settings.weights)
    if not file.is_file():
        raise InputError(f"backbone.weights names {file}, which is not a file. Correct the path.")
    mend = f"Set backbone.weights to a .safetensors or .pth file of {settings.name}."
    # A start that no saved file can share, so that equality with it means "not loaded".
    torch.manual_seed(start := int(torch.randint(2**62, ())))
    untouched = _with_random_weights(create, settings.name).state_dict()
    torch.manual_seed(start)
    try:
        overlay = {"file": str(file), "custom_load": file.suffix == ".npz"}
        model = create(pretrained=True, pretrained_cfg_overlay=overlay)
    except Exception as error:
        reason = brief(error, 160)
        raise InputError(f"{file} does not load into {settings.name} ({reason}). {mend}") from error
    # timm passes over weights that the file lacks. They are those still at their random start.
    missing = [
        name
        for name, weight in model.named_parameters()
        if weight.ndim > 1 and weight.min() < weight.max() and weight.equal(untouched[name])
    ]
    if missing:
        raise InputError(f"{file} lacks the weights {listed(missing, 3)}. {mend}")
    return model
