"""The names by which a table's columns are recognised."""

import re
from dataclasses import dataclass

NO_COLUMN = "none"
SPLIT_NAME = re.compile(r"(train(ing)?|val(id(ation)?)?|dev|test(ing)?|holdout)(set|data|images)?")


def plain(name: str) -> str:
    """A name without case, spacing or punctuation."""
    return re.sub(r"[\W_]", "", name.casefold())


@dataclass(frozen=True)
class Role:
    """What a column is for, and its usual names. An earlier rank wins; a tie is refused."""

    name: str
    ranks: tuple[str, ...]

    def named(self, column: str) -> "Role":
        """This role under the name that a user chose, if any."""
        return Role(self.name, (plain(column),)) if column else self

    def among(self, header: list[str]) -> list[int]:
        names = [plain(cell) for cell in header]
        for rank in self.ranks:
            if found := [index for index, name in enumerate(names) if name in rank.split()]:
                return found
        return []


IMAGE = Role(
    "image",
    (
        "image",
        "imagepath imgpath filepath fullpath",
        "filename imagefile imagefilename imagename imgname",
        "path",
        "file files images img photo picture",
        "imageid imgid idcode",
        "id",
    ),
)
LABEL = Role(
    "label",
    (
        "label",
        "labels class classname category diagnosis level grade severity stage target groundtruth "
        "retinopathygrade drgrade drlevel drlevels adjudicateddrgrade",
    ),
)
SUBJECT = Role(
    "subject",
    (
        "subject",
        "subjectid patientid personid participantid subjectno patientno patientnumber",
        "patient person participant mrn",
    ),
)
SPLIT = Role("split", ("split", "set subset partition"))
VIEW = Role("view", ("view",))
ROLES = (IMAGE, LABEL, SUBJECT, SPLIT, VIEW)
