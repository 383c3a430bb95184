from uda_cli.api import Listing, Query, Record, Section


def read(query: Query[Section]) -> Listing:
    files = sorted(query.path.glob("*.png"))
    return Listing({"": [Record((file,), file.name.partition("_")[0]) for file in files]})
