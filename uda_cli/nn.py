"""All that a method's or a backbone's module may import from the core."""

from uda_cli.data.batch import Batch, Images
from uda_cli.distributed import gather
from uda_cli.model.backbone import Backbone, BackboneRequest
from uda_cli.model.encoder import Encoder, MapShape, training_norms
from uda_cli.model.knowledge import Knowledge
from uda_cli.model.method import Grid, Losses, Method, Round, Setup, Stage, Update, quiet_linear
from uda_cli.precision import full_precision

__all__ = [
    "Backbone",
    "BackboneRequest",
    "Batch",
    "Encoder",
    "Grid",
    "Images",
    "Knowledge",
    "Losses",
    "MapShape",
    "Method",
    "Round",
    "Setup",
    "Stage",
    "Update",
    "full_precision",
    "gather",
    "quiet_linear",
    "training_norms",
]
