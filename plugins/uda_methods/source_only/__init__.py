from uda_cli.api import MethodPlugin, Needs
from uda_methods.settings import ClassifierSettings

PLUGIN = MethodPlugin(
    summary="No adaptation: the baseline that every other method has to beat",
    build="uda_methods.source_only.method:SourceOnly",
    settings=ClassifierSettings,
    needs=Needs(target=False),
)
