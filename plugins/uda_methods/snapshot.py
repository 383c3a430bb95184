"""A second set of weights for a network, such as a teacher's."""

import torch
from torch import Tensor, nn
from torch.func import functional_call


class Snapshot(nn.Module):
    """Holds buffers, not parameters, so no optimiser touches it. Frozen weights are shared."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self._network = (network,)  # In a tuple, it does not become a part of this module.
        for index, weight in enumerate(self._weights().values()):
            self.register_buffer(str(index), weight.detach().clone())

    @torch.no_grad()
    def forward(self, inputs: Tensor) -> Tensor:
        weights = dict(zip(self._weights(), self.buffers(), strict=True))
        return functional_call(self._network[0], weights, inputs)

    @torch.no_grad()
    def follow(self, rate: float = 1) -> None:
        """Move this share of the way to the network's present weights."""
        for own, weight in zip(self.buffers(), self._weights().values(), strict=True):
            own.lerp_(weight, rate)

    def _weights(self) -> dict[str, Tensor]:
        named = self._network[0].named_parameters()
        return {name: weight for name, weight in named if weight.requires_grad}
