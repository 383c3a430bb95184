"""RCG-UDA. The equations, and each departure from the paper, are in docs/rcg.md."""

from collections.abc import Mapping, Sequence
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from uda_cli.nn import Batch, Grid, Images, Losses, Method, Round, Setup, Stage, Update, gather
from uda_methods.classification import classification_loss, one_hot, weighted_mean
from uda_methods.layers import call_frozen, ramp, scale_gradient
from uda_methods.pseudo_labels import PseudoLabels, confidence_penalty
from uda_methods.rcg import RCGSettings
from uda_methods.rcg.gaussians import Gaussian, RecursivePrior, merge_groups
from uda_methods.rcg.networks import DomainNetworks


class RCG(Method[RCGSettings]):
    head: nn.Sequential
    grade_content: Tensor

    def __init__(self, setup: Setup[RCGSettings]) -> None:
        super().__init__(setup)
        settings, grades = self.settings, len(self.classes)
        width, size = self.encoder.width, settings.content_size
        self.per_domain_norm = settings.batch_norm == "per-domain"
        # The content's mean, then the classifier.
        self.head = nn.Sequential(nn.Linear(width, size), nn.Linear(size, grades))
        self.content_log_variance = nn.Linear(width, size)
        self.prior = RecursivePrior(grades, size, settings.sigmas)
        self.source = DomainNetworks(self.encoder, settings)
        self.target = DomainNetworks(self.encoder, settings)
        self.pseudo = PseudoLabels(setup.target_count, settings)
        # A running mean of each grade's posterior, kept only to draw pictures from.
        self.register_buffer("grade_content", torch.zeros(grades, size))

    def stages(self) -> Sequence[Stage]:
        share, rounds = self.settings.source_share, self.settings.rounds
        warm_up = Update(partial(self.losses, with_target=False))
        return [
            Stage("Warm-up", [warm_up], share),
            Stage(
                "Self-training",
                [Update(self.losses)],
                1 - share,
                rounds=rounds,
                on_round=self._label,
            ),
        ]

    def at_backbone_rate(self) -> Sequence[nn.Module]:
        copies = [own.style_encoder[0] for own in (self.source, self.target) if own.mirror]
        return [self.encoder.backbone, *copies]

    def losses(self, batch: Batch, with_target: bool = True) -> Losses:
        settings, count = self.settings, len(batch.source)
        labels, weights = batch.labels, torch.ones_like(batch.labels, dtype=torch.float)
        if with_target:
            labels = torch.cat([labels, self.pseudo.labels[batch.target.index]])
            weights = torch.cat([weights, self.pseudo.weights[batch.target.index]])

        features = self.features(batch) if with_target else self.encoder(batch.source.inputs)
        content = self._content(features)
        # Each image's own content: its group's would tell the label.
        logits = self.head[1](content.mean)
        errors = classification_loss(logits, labels, settings)
        if with_target:
            errors = errors + F.pad(
                settings.smoothing * confidence_penalty(logits[count:]), (count, 0)
            )
        groups, kl = self._groups_and_kl(
            content, one_hot(labels, len(self.classes)) * weights[:, None]
        )
        losses = {
            "classification": weighted_mean(errors, weights),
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

    def _label(self, now: Round) -> None:
        self.pseudo.refresh(now.over_target(self), now)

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
