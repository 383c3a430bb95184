from uda_methods.source_only.method import SourceOnly


class AdaBN(SourceOnly):
    per_domain_norm = True
