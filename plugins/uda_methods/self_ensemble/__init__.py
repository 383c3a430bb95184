from pydantic import Field

from uda_cli.api import MethodPlugin, Needs
from uda_methods.settings import ClassifierSettings


class SelfEnsembleSettings(ClassifierSettings):
    weight: float = Field(3, ge=0, description="Of the consistency loss")
    threshold: float = Field(0.9, ge=0, le=1, description="Least confidence of the teacher")
    momentum: float = Field(0.99, ge=0, lt=1, description="Of the teacher's weight average")
    balance: float = Field(0.005, ge=0, description="Weight of the pull towards equal classes")


PLUGIN = MethodPlugin(
    summary="Self-ensembling: a student agrees with its own average on another view of the image",
    citation="French et al., Self-ensembling for Visual Domain Adaptation, ICLR 2018",
    build="uda_methods.self_ensemble.method:SelfEnsemble",
    settings=SelfEnsembleSettings,
    needs=Needs(augmented_views=True),
    uses_knowledge=True,
)
