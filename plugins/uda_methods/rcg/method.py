"""RCG-UDA. The equations, and each departure from the paper, are in docs/rcg.md."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from uda_cli.nn import Batch, Grid, Images, Losses, Setup, gather, quiet_linear
from uda_methods.classification import one_hot, weighted_mean
from uda_methods.layers import call_frozen, ramp, scale_gradient
from uda_methods.rcg import RCGSettings
from uda_methods.rcg.gaussians import Gaussian, RecursivePrior, merge_groups
from uda_methods.rcg.networks import DomainNetworks
from uda_methods.self_training import SelfTraining


class RCG(SelfTraining[RCGSettings]):
    head: nn.Sequential
    grade_content: Tensor

    def __init__(self, setup: Setup[RCGSettings]) -> None:
        super().__init__(setup)
        settings, grades = self.settings, len(self.classes)
        width, size = self.encoder.width, settings.content_size
        # The content's mean, then the classifier.
        self.head = nn.Sequential(quiet_linear(width, size), nn.Linear(size, grades))
        self.content_log_variance = quiet_linear(width, size)
        self.prior = RecursivePrior(grades, size, settings.sigmas)
        self.source = DomainNetworks(self.encoder, settings)
        self.target = DomainNetworks(self.encoder, settings)
        # A running mean of each grade's posterior, kept only to draw pictures from.
        self.register_buffer("grade_content", torch.zeros(grades, size))

    def at_backbone_rate(self) -> Sequence[nn.Module]:
        copies = [own.style_encoder[0] for own in (self.source, self.target) if own.mirror]
        return [self.encoder.backbone, *copies]

    def losses(self, batch: Batch, with_target: bool = True) -> Losses:
        settings, count = self.settings, len(batch.source)
        features, labels, weights = self.labelled(batch, with_target)
        content = self._content(features)
        # Each image's own content: its group's would tell the label.
        logits = self.head[1](content.mean)
        groups, kl = self._groups_and_kl(
            content, one_hot(labels, len(self.classes)) * weights[:, None]
        )
        losses = {
            "classification": self.classify(logits, labels, weights, count),
            "content_kl": settings.content_kl * ramp(batch, settings.ramp) * kl,
        }

        # Scaling this one gradient gives the content encoder beta L1 + beta theta adversarial.
        drawn = Gaussian(groups.mean[labels], groups.variance[labels]).sample()
        shared = scale_gradient(drawn, settings.content_gradient)
        terms = self._image_losses(self.source, batch.source, shared[:count], weights[:count])
        if with_target:
            more = self._image_losses(self.target, batch.target, shared[count:], weights[count:])
            terms = {name: term + more[name] for name, term in terms.items()}
        return losses | terms

    def reconstructions(self, domains: Mapping[str, Images]) -> dict[str, Grid]:
        networks = {"source": self.source, "target": self.target}
        styles = {
            name: networks[name].style(images, networks[name].real(images)).mean
            for name, images in domains.items()
        }
        grids = {}
        for name, images in domains.items():
            own, content, style = (
                networks[name],
                self.head[0](self.encoder(images.inputs)),
                styles[name],
            )
            rows = {"reconstruction": own.decode(content, style)}
            for grade, code in zip(self.classes, self.grade_content, strict=True):
                rows[f"as grade {grade}"] = own.decode(code.expand_as(content), style)
            other = "source" if name == "target" else "target"
            lent = styles.get(other, torch.zeros_like(style))  # Failing that, the prior's mean.
            lent = lent[torch.arange(len(images)) % len(lent)]
            rows[f"in a {other} style"] = networks[other].decode(content, lent)
            grids[name] = {name: images.pixels} | {key: (row + 1) / 2 for key, row in rows.items()}
        return grids

    def _content(self, features: Tensor) -> Gaussian:
        return Gaussian.from_outputs(
            self.head[0](features), self.content_log_variance(features) - 2
        )

    def _groups_and_kl(self, content: Gaussian, members: Tensor) -> tuple[Gaussian, Tensor]:
        """Each grade's posterior, and the KL to the prior per dimension and present grade."""
        members, content = gather(members), Gaussian(*map(gather, content))
        groups = merge_groups(members, content, product=self.settings.merge == "product")
        present = (members.sum(0) > 0).float()
        self.grade_content.lerp_(groups.mean.detach(), 0.05 * present[:, None])
        if self.settings.prior == "gaussian":
            return groups, weighted_mean(groups.standard_kl(), present)
        return groups, self.prior.kl(groups, present) / present.sum()

    def _image_losses(
        self, own: DomainNetworks, images: Images, content: Tensor, weights: Tensor
    ) -> Losses:
        real = own.real(images)
        style = own.style(images, real)
        fake = own.decode(content, style.sample())
        terms = {
            "reconstruction": (fake - real).abs().mean((1, 2, 3)),
            "style_kl": self.settings.style_kl * style.standard_kl(),
        }
        if theta := self.settings.adversarial:
            terms["adversarial"] = theta * F.softplus(-call_frozen(own.discriminator, fake))
            on_real, on_fake = own.discriminator(torch.cat([real, fake.detach()])).chunk(2)
            terms["discriminator"] = F.softplus(-on_real) + F.softplus(on_fake)
        return {name: weighted_mean(term, weights) for name, term in terms.items()}
