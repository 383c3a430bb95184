from uda_cli.api import MethodPlugin, Needs
from uda_methods.settings import AdversarialSettings

PLUGIN = MethodPlugin(
    summary="DANN: learns features in which an adversary cannot tell the domains apart",
    citation="Ganin et al., Domain-Adversarial Training of Neural Networks, JMLR 2016",
    build="uda_methods.dann.method:DANN",
    settings=AdversarialSettings,
    needs=Needs(trainable_features=True),
)
