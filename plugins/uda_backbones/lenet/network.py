from torch import Tensor, nn

from uda_backbones.settings import FromScratchSettings
from uda_cli.nn import Backbone, BackboneRequest


class LeNet(Backbone):
    def __init__(self, request: BackboneRequest[FromScratchSettings]) -> None:
        super().__init__()
        side = max(1, ((request.size - 4) // 2 - 4) // 2)
        self.layers = nn.Sequential(
            nn.Sequential(nn.Conv2d(request.channels, 20, 5), nn.MaxPool2d(2), nn.ReLU()),
            # Dropping whole channels commutes with pooling, after which there is less to drop.
            nn.Sequential(nn.Conv2d(20, 50, 5), nn.MaxPool2d(2), nn.Dropout2d(), nn.ReLU()),
            nn.Sequential(nn.Flatten(), nn.Linear(50 * side**2, 500), nn.ReLU(), nn.Dropout()),
        )
        self.blocks = tuple(self.layers)

    def normalise(self, pixels: Tensor) -> Tensor:
        return 2 * pixels - 1
