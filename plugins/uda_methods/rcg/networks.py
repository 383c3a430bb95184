"""The networks that each domain has to itself. None has batch norm, so rows never interact."""

from copy import deepcopy

import torch
from torch import Tensor, nn

from uda_cli.nn import Encoder, Images
from uda_methods.autoencoding import at_size, convolutions, decoder, light_shape, reader
from uda_methods.rcg import RCGSettings
from uda_methods.rcg.gaussians import Gaussian


class DomainNetworks(nn.Module):
    """A style encoder, a decoder and a discriminator."""

    def __init__(self, encoder: Encoder, settings: RCGSettings) -> None:
        super().__init__()
        self.mirror = settings.networks == "mirror"
        self.image = encoder.image if self.mirror else light_shape(encoder, settings.light_size)
        body, width = (
            (deepcopy(encoder), encoder.width) if self.mirror else convolutions(self.image)
        )
        self.style_encoder = nn.Sequential(body, nn.Linear(width, 2 * settings.style_size))
        code = settings.content_size + settings.style_size
        self.decoder = decoder(code, self.image, encoder.stages[::-1] if self.mirror else [])
        self.discriminator = nn.Sequential()
        if settings.adversarial:
            self.discriminator = reader(self.image, 1).append(nn.Flatten(0))

    def real(self, images: Images) -> Tensor:
        """The images at the decoder's size, in [-1, 1]."""
        return at_size(images, self.image)

    def style(self, images: Images, real: Tensor) -> Gaussian:
        inputs = images.inputs if self.mirror else real
        mean, log_variance = self.style_encoder(inputs).chunk(2, 1)
        # Style starts nearly noiseless: a decoder that meets noise first learns to ignore it.
        return Gaussian.from_outputs(mean, log_variance - 4)

    def decode(self, content: Tensor, style: Tensor) -> Tensor:
        return self.decoder(torch.cat([content, style], 1))
