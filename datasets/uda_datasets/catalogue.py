"""What each built-in dataset is and which settings it has. Reading this imports no reader."""

import codecs
from itertools import pairwise
from typing import Annotated, Literal

from pydantic import Field, field_validator

from uda_cli.api import CommaSeparated, DatasetPlugin, Defaults, Section, Text

GRADES = ["0", "1", "2", "3", "4"]
"""The international scale of diabetic retinopathy, from none to proliferative."""

_DIGITS: Defaults = {"images.preset": "digits"}
_PHOTOGRAPHS: Defaults = {"images.preset": "photographs"}
FUNDUS: Defaults = {"images.preset": "fundus", "task.ordinal": True, "task.classes": GRADES}
_FACES: Defaults = {"images.preset": "faces", "task.ordinal": True}


class FolderSettings(Section):
    ignore_tables: bool = Field(False, description="Label by folder even beside a label table")


class _LabelFileSettings(Section):
    images: Text = Field("", description="The folder that the paths start from")
    encoding: Text = Field("", description="The code page if not Unicode; by default cp1252")

    @field_validator("encoding")
    @classmethod
    def _known(cls, name: str) -> str:
        try:
            return name and codecs.lookup(name).name
        except LookupError:
            raise ValueError("give an encoding such as cp1250, cp1251, gbk or cp932") from None


class TableSettings(_LabelFileSettings):
    image_column: Text = Field("", description="The column of images, by name or number")
    label_column: Text = Field("", description="The column of labels, or none")
    subject_column: Text = Field("", description="The column of patients or people, or none")
    split_column: Text = Field("", description="The column that gives the parts, or none")
    view_column: Text = Field("", description="The column of a subject's views, or none")
    sheet: Text = Field("", description="The sheet to read, if several list images")


class ListSettings(_LabelFileSettings):
    folder_names: bool = Field(True, description="Name classes after folders that match them")


class DownloadSettings(Section):
    download: bool = Field(False, description="Fetch the files that are missing")


class IdridSettings(Section):
    grade: Literal["retinopathy", "oedema"] = Field("retinopathy", description="What is graded")


class AgeSettings(Section):
    age_edges: Annotated[list[Text], CommaSeparated] = Field(
        ["16", "26", "36", "46", "56", "66", "76"],
        description="The first age of each class, then the first age past the last class",
    )

    @field_validator("age_edges")
    @classmethod
    def _rising(cls, edges: list[str]) -> list[str]:
        whole = len(edges) > 2 and all(edge.isdecimal() for edge in edges)
        if not whole or any(low >= high for low, high in pairwise(map(int, edges))):
            raise ValueError("give three or more whole ages in rising order, such as 0,18,65,120")
        return edges


class ImdbWikiSettings(AgeSettings):
    min_face_score: float = Field(1.0, description="Leave out faces that the detector scored lower")


FOLDER = DatasetPlugin(
    summary="Class folders, a flat folder of unlabelled images, or one image",
    build="uda_datasets.folder:read",
    settings=FolderSettings,
)
TABLE = DatasetPlugin(
    summary="A CSV, TSV or xlsx table of images, with labels, subjects, splits or views",
    build="uda_datasets.table:read",
    settings=TableSettings,
)
LIST = DatasetPlugin(
    summary="A text file with a path and a class number on each line, as in TLlib",
    build="uda_datasets.lists:read",
    settings=ListSettings,
)


def _digit_set(name: str, summary: str, citation: str) -> DatasetPlugin:
    return DatasetPlugin(
        summary=summary,
        citation=citation,
        build=f"uda_datasets.packed:{name}",
        settings=DownloadSettings,
        defaults=_DIGITS,
        obtain="To download it, add --set source.download=true or target.download=true when "
        "training, data.download=true otherwise.",
        creates_path=lambda settings: settings.download,
    )


MNIST = _digit_set(
    "mnist",
    "Handwritten digits, 28 x 28",
    "LeCun et al., Gradient-based learning applied to document recognition, 1998",
)
USPS = _digit_set(
    "usps",
    "Handwritten digits from envelopes, 16 x 16",
    "Hull, A database for handwritten text recognition research, 1994",
)
SVHN = _digit_set(
    "svhn",
    "Digits of house numbers, 32 x 32 in colour",
    "Netzer et al., Reading digits in natural images with unsupervised feature learning, 2011",
)
MEDMNIST = DatasetPlugin(
    summary="One 2D, single-label MedMNIST archive; retinamnist is ordinal",
    citation="Yang et al., MedMNIST v2, 2023",
    build="uda_datasets.packed:medmnist",
    may_be_ordinal=True,
    obtain="Download a .npz file by way of https://medmnist.com.",
)

OFFICE31 = DatasetPlugin(
    summary="31 office objects in the domains amazon, dslr and webcam",
    citation="Saenko et al., Adapting visual category models to new domains, 2010",
    build="uda_datasets.objects:office31",
    defaults=_PHOTOGRAPHS,
    obtain="Download it from https://faculty.cc.gatech.edu/~judy/domainadapt/ and unpack it.",
)
OFFICE_HOME = DatasetPlugin(
    summary="65 objects in the domains art, clipart, product and real_world",
    citation="Venkateswara et al., Deep hashing network for unsupervised domain adaptation, 2017",
    build="uda_datasets.objects:office_home",
    defaults=_PHOTOGRAPHS,
    obtain="Download it from https://www.hemanthdv.org/officeHomeDataset.html and unpack it.",
)
IMAGECLEF = DatasetPlugin(
    summary="ImageCLEF-DA: 12 objects in the domains b, c, i and p",
    citation="Caputo et al., ImageCLEF 2014: overview and analysis of the results, 2014",
    build="uda_datasets.objects:imageclef",
    defaults=_PHOTOGRAPHS,
    obtain="The README of https://github.com/thuml/CDAN links to the images and holds the lists.",
)
VISDA = DatasetPlugin(
    summary="VisDA-2017: 12 objects, rendered (train) and photographed (validation, test)",
    citation="Peng et al., VisDA: the visual domain adaptation challenge, 2017",
    build="uda_datasets.objects:visda",
    defaults=_PHOTOGRAPHS,
    obtain="Follow https://github.com/VisionLearningGroup/taskcv-2017-public.",
)
DOMAINNET = DatasetPlugin(
    summary="345 objects in six domains, each with a train and a test list",
    citation="Peng et al., Moment matching for multi-source domain adaptation, 2019",
    build="uda_datasets.objects:domainnet",
    defaults=_PHOTOGRAPHS,
    obtain="Download the cleaned images and their lists from https://ai.bu.edu/M3SDA/.",
)
PACS = DatasetPlugin(
    summary="7 objects in the domains art_painting, cartoon, photo and sketch",
    citation="Li et al., Deeper, broader and artier domain generalization, 2017",
    build="uda_datasets.objects:pacs",
    defaults=_PHOTOGRAPHS,
    obtain="The README of https://github.com/fmcarlucci/JigenDG links to it.",
)

EYEPACS = DatasetPlugin(
    summary="Kaggle's 2015 diabetic retinopathy photographs, both eyes of each patient",
    citation="Cuadros and Bresnick, EyePACS: an adaptable telemedicine system for diabetic "
    "retinopathy screening, 2009",
    build="uda_datasets.fundus:eyepacs",
    defaults=FUNDUS,
    obtain="Accept the rules at https://www.kaggle.com/c/diabetic-retinopathy-detection, "
    "then join the numbered slices of each archive and unpack them.",
)
IDRID = DatasetPlugin(
    summary="Indian Diabetic Retinopathy Image Dataset, disease grading",
    citation="Porwal et al., Indian Diabetic Retinopathy Image Dataset (IDRiD), 2018",
    build="uda_datasets.fundus:idrid",
    settings=IdridSettings,
    defaults=FUNDUS,
    obtain="Download 'B. Disease Grading' from IDRiD's page on IEEE DataPort and unpack it.",
)
APTOS = DatasetPlugin(
    summary="APTOS 2019 diabetic retinopathy photographs",
    citation="Asia Pacific Tele-Ophthalmology Society, APTOS 2019 Blindness Detection, 2019",
    build="uda_datasets.fundus:aptos",
    defaults=FUNDUS,
    obtain="Accept the rules at https://www.kaggle.com/c/aptos2019-blindness-detection.",
)
MESSIDOR2 = DatasetPlugin(
    summary="Messidor-2 photographs with adjudicated retinopathy grades",
    citation="Decencière et al., Feedback on a publicly distributed image database: the Messidor "
    "database, 2014; grades by Krause et al., 2018",
    build="uda_datasets.fundus:messidor2",
    defaults=FUNDUS,
    obtain="Register with ADCIS for the images and eye pairs, and add the grades from Kaggle's "
    "google-brain/messidor2-dr-grades.",
)
DEEPDRID = DatasetPlugin(
    summary="DeepDRiD's regular fundus photographs, graded by eye",
    citation="Liu et al., DeepDRiD: diabetic retinopathy grading and image quality estimation "
    "challenge, 2022",
    build="uda_datasets.fundus:deepdrid",
    defaults=FUNDUS,
    obtain="Download https://github.com/deepdrdoc/DeepDRiD.",
)
DDR = DatasetPlugin(
    summary="DDR's retinopathy grading set, without its ungradable photographs",
    citation="Li et al., Diagnostic assessment of deep learning algorithms for diabetic "
    "retinopathy screening, 2019",
    build="uda_datasets.fundus:ddr",
    defaults=FUNDUS,
    obtain="Follow https://github.com/nkicsl/DDR-dataset, then join the slices and unpack them.",
)

MORPH = DatasetPlugin(
    summary="MORPH Album 2 faces, in age groups",
    citation="Ricanek and Tesafaye, MORPH: a longitudinal image database of normal adult "
    "age-progression, 2006",
    build="uda_datasets.faces:morph",
    settings=AgeSettings,
    defaults=_FACES,
    obtain="The University of North Carolina Wilmington licenses it.",
)
IMDB_WIKI = DatasetPlugin(
    summary="IMDB-WIKI's single faces, in age groups, halved by person",
    citation="Rothe et al., DEX: deep expectation of apparent age from a single image, 2015",
    build="uda_datasets.faces:imdb_wiki",
    settings=ImdbWikiSettings,
    defaults=_FACES,
    obtain="Unpack imdb_crop.tar, wiki_crop.tar or both from "
    "https://data.vision.ee.ethz.ch/cvl/rrothe/imdb-wiki/.",
)
UTKFACE = DatasetPlugin(
    summary="UTKFace faces, in age groups",
    citation="Zhang et al., Age progression/regression by conditional adversarial autoencoder, "
    "2017",
    build="uda_datasets.faces:utkface",
    settings=AgeSettings,
    defaults=_FACES,
    obtain="Download it by way of https://susanqq.github.io/UTKFace/.",
)
FGNET = DatasetPlugin(
    summary="FG-NET faces of 82 people as they age, in age groups",
    citation="Lanitis et al., Toward automatic simulation of aging effects on face images, 2002",
    build="uda_datasets.faces:fgnet",
    settings=AgeSettings,
    defaults=_FACES,
    obtain="Download FGNET.zip by way of https://yanweifu.github.io/FG_NET_data/.",
)
AFAD = DatasetPlugin(
    summary="Asian Face Age Dataset, in age groups",
    citation="Niu et al., Ordinal regression with multiple output CNN for age estimation, 2016",
    build="uda_datasets.faces:afad",
    settings=AgeSettings,
    defaults=_FACES,
    obtain="Download AFAD-Full or AFAD-Lite by way of https://afad-dataset.github.io.",
)
