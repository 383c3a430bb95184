from itertools import pairwise

from torch import nn

from uda_cli.api import BackboneSettings
from uda_cli.nn import Backbone, BackboneRequest


class PlainNet(Backbone):
    def __init__(self, request: BackboneRequest[BackboneSettings]) -> None:
        super().__init__()
        stages = [
            nn.Sequential(nn.Conv2d(inputs, outputs, 3, 2, 1), nn.BatchNorm2d(outputs), nn.ReLU())
            for inputs, outputs in pairwise([request.channels, 16, 32, 64])
        ]
        self.layers = nn.Sequential(*stages, nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten()))
        self.blocks = tuple(self.layers)
