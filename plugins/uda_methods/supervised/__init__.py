from uda_cli.api import MethodPlugin, Needs
from uda_methods.settings import ClassifierSettings

PLUGIN = MethodPlugin(
    summary="Trains on the source and on --target-labels: the upper bound for adaptation",
    build="uda_methods.supervised.method:Supervised",
    settings=ClassifierSettings,
    needs=Needs(target_labels=True),
    uses_knowledge=True,
)
