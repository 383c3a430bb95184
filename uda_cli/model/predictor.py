"""What every method yields, and all that prediction uses."""

from typing import Any

import torch
from torch import Tensor, nn

from uda_cli.data.augment import centre
from uda_cli.errors import InputError
from uda_cli.model.encoder import Encoder
from uda_cli.settings import ImageSettings, TaskSettings

# A head is saved as a list of these layers, so that a run predicts without its method's plugin.
_HEAD_LAYERS: dict[type[nn.Module], tuple[str, ...]] = {
    nn.Linear: ("in_features", "out_features"),
    nn.BatchNorm1d: ("num_features", "eps"),
    nn.LayerNorm: ("normalized_shape", "eps"),
    nn.Dropout: ("p",),
    nn.ReLU: (),
    nn.GELU: ("approximate",),
}


class Predictor(nn.Module):
    """Preprocessing, encoder, head, calibration and decision."""

    logit_scale: Tensor
    logit_bias: Tensor
    cuts: Tensor

    def __init__(
        self, encoder: Encoder, head: nn.Module, task: TaskSettings, images: ImageSettings
    ) -> None:
        super().__init__()
        self.encoder, self.task, self.images = encoder, task, images
        self.head = nn.Sequential(*_layers(head))
        self.register_buffer("logit_scale", torch.ones(()))
        self.register_buffer("logit_bias", torch.zeros(len(task.classes)))
        # Thresholds on the expected grade, if the decision has any.
        self.register_buffer("cuts", torch.zeros(0))

    def forward(self, stored: Tensor) -> tuple[Tensor, Tensor]:
        """The class and the probabilities of each preprocessed uint8 image."""
        probabilities = self.probabilities(self.encoder.prefix(centre(stored, self.images)))
        return self.decide(probabilities), probabilities

    def probabilities(self, inputs: Tensor) -> Tensor:
        logits = self.head(self.encoder(inputs))
        return (logits * self.logit_scale + self.logit_bias).softmax(1)

    def decide(self, probabilities: Tensor) -> Tensor:
        if len(self.cuts):
            grades = torch.arange(probabilities.shape[1], device=probabilities.device)
            return ((probabilities * grades).sum(1, keepdim=True) > self.cuts).sum(1)
        if self.task.favour == "mae":  # The median.
            return (probabilities.cumsum(1) < 0.5).sum(1)
        return probabilities.argmax(1)


def describe_head(head: nn.Module) -> list[dict[str, Any]]:
    layers = _layers(head)
    if strange := [type(layer).__name__ for layer in layers if type(layer) not in _HEAD_LAYERS]:
        known = ", ".join(kind.__name__ for kind in _HEAD_LAYERS)
        raise InputError(
            f"The method's head has a {strange[0]}. A head is a Sequential of {known}."
        )
    return [
        {"layer": type(layer).__name__}
        | {name: getattr(layer, name) for name in _HEAD_LAYERS[type(layer)]}
        | ({"bias": layer.bias is not None} if isinstance(layer, nn.Linear) else {})
        for layer in layers
    ]


def build_head(description: list[dict[str, Any]]) -> nn.Module:
    kinds = {kind.__name__: kind for kind in _HEAD_LAYERS}
    return nn.Sequential(
        *(
            kinds[layer["layer"]](**{k: v for k, v in layer.items() if k != "layer"})
            for layer in description
        )
    )


def _layers(head: nn.Module) -> list[nn.Module]:
    return [layer for layer in head.modules() if type(layer) is not nn.Sequential]
