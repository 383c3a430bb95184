"""What every method yields, and all that prediction uses."""

from collections.abc import Sequence
from typing import Any

from torch import Tensor, nn

from uda_cli.data.augment import centre
from uda_cli.errors import InputError
from uda_cli.model.encoder import Encoder
from uda_cli.model.rule import Rule
from uda_cli.settings import ImageSettings, TaskSettings
from uda_cli.told import Told

# A head is saved as a list of these layers, so that a run predicts without its method's plugin.
_HEAD_LAYERS: dict[type[nn.Module], tuple[str, ...]] = {
    nn.Linear: ("in_features", "out_features"),
    nn.BatchNorm1d: ("num_features", "eps", "affine"),
    nn.LayerNorm: ("normalized_shape", "eps", "elementwise_affine"),
    nn.Dropout: ("p",),
    nn.ReLU: (),
    nn.GELU: ("approximate",),
}


class Predictor(Rule):
    """Preprocessing, encoder and head, before the rule's calibration and decision."""

    def __init__(
        self,
        encoder: Encoder,
        head: nn.Module,
        task: TaskSettings,
        images: ImageSettings,
        told: Sequence[Told] = (),
    ) -> None:
        super().__init__(task)
        self.encoder, self.images, self.told = encoder, images, list(told)
        self.head = nn.Sequential(*_layers(head))

    def forward(self, stored: Tensor) -> tuple[Tensor, Tensor]:
        """The class and the probabilities of each preprocessed uint8 image."""
        logits = self.logits(self.inputs(stored))
        return self.decide(logits), self.probabilities(logits)

    def inputs(self, stored: Tensor) -> Tensor:
        return self.encoder.prefix(centre(stored, self.images))

    def logits(self, inputs: Tensor) -> Tensor:
        """Before calibration."""
        return self.head(self.encoder(inputs))

    def rule_on_cpu(self) -> Rule:
        rule = Rule(self.task)
        rule.adopt(self)
        return rule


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
        | ({"bias": layer.bias is not None} if isinstance(layer, nn.Linear | nn.LayerNorm) else {})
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
    every = head.named_modules(remove_duplicate=False)  # One ReLU may serve in several places.
    return [layer for _, layer in every if type(layer) is not nn.Sequential]
