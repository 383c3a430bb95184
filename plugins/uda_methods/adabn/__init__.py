from uda_cli.api import MethodPlugin, Needs
from uda_methods.settings import ClassifierSettings

PLUGIN = MethodPlugin(
    summary="AdaBN: a source model with the target's batch-norm statistics",
    citation="Li et al., Revisiting Batch Normalization for Practical Domain Adaptation, 2017",
    build="uda_methods.adabn.method:AdaBN",
    settings=ClassifierSettings,
    needs=Needs(batch_norm=True),
)
