"""All that a method's or a backbone's module may import from the core."""

from uda_cli.data.batch import Batch, Images
from uda_cli.model.backbone import Backbone, BackboneRequest
from uda_cli.model.distributed import gather
from uda_cli.model.encoder import Encoder, MapShape
from uda_cli.model.method import Grid, Losses, Method, Round, Setup, Stage, Update
from uda_cli.model.precision import full_precision

__all__ = [
    "Backbone",
    "BackboneRequest",
    "Batch",
    "Encoder",
    "Grid",
    "Images",
    "Losses",
    "MapShape",
    "Method",
    "Round",
    "Setup",
    "Stage",
    "Update",
    "full_precision",
    "gather",
]
