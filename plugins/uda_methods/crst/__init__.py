from uda_cli.api import MethodPlugin
from uda_methods.settings import SelfTrainingSettings

PLUGIN = MethodPlugin(
    summary="Self-training on each class's surest pseudo-labels; method.smoothing=0 gives CBST",
    citation="Zou et al., Confidence Regularized Self-Training, ICCV 2019",
    build="uda_methods.crst.method:CRST",
    settings=SelfTrainingSettings,
    uses_knowledge=True,
)
