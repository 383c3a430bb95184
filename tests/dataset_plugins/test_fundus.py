import openpyxl
import pytest

from dataset_plugins.layouts import labels, listing, parts, reasons, rows, touch, write
from uda_cli.api import InputError


def test_eyepacs(tmp_path):
    touch(tmp_path, "train/10_left.jpeg", "train/10_right.jpeg", "test/1_left.jpeg")
    with pytest.raises(InputError, match=r"trainLabels\.csv"):
        parts("eyepacs", tmp_path)
    assert labels("eyepacs", tmp_path, labelled=False) == {"train": [None, None], "test": [None]}
    write(tmp_path / "trainLabels.csv", "image,level\n10_left,0\n10_right,4\n")
    write(tmp_path / "retinopathy_solution.csv", "image,level,Usage\r\n1_left,2,Private\r\n")
    assert {part: rows(own, tmp_path) for part, own in parts("eyepacs", tmp_path).items()} == {
        "train": [("train/10_left.jpeg", "0", "10"), ("train/10_right.jpeg", "4", "10")],
        "test": [("test/1_left.jpeg", "2", "1")],
    }


def test_idrid_keeps_namesakes_apart(tmp_path):
    root = tmp_path / "B. Disease Grading/B. Disease Grading"
    touch(tmp_path, "A. Segmentation/1. Original Images/a. Training Set/IDRiD_01.jpg")
    for letter, split, row in ("a", "Training", "3,2,,,"), ("b", "Testing", "4,0"):
        touch(root, f"1. Original Images/{letter}. {split} Set/IDRiD_001.jpg")
        write(
            root / f"2. Groundtruths/{letter}. IDRiD_Disease Grading_{split} Labels.csv",
            f"Image name,Retinopathy grade,Risk of macular edema ,,,\r\nIDRiD_001,{row}\r\n",
        )
    assert labels("idrid", tmp_path) == {"train": ["3"], "test": ["4"]}
    assert parts("idrid", tmp_path)["test"][0].images[0].parent.name == "b. Testing Set"
    assert labels("idrid", tmp_path, grade="oedema") == {"train": ["2"], "test": ["0"]}
    assert listing("idrid", tmp_path, grade="oedema").defaults["task.classes"] == ["0", "1", "2"]


def test_aptos_ignores_the_sample_submission(tmp_path):
    touch(tmp_path, "train_images/0123456789e2.png", "test_images/00ab.png")
    write(tmp_path / "train.csv", "id_code,diagnosis\n0123456789e2,2\n")
    write(tmp_path / "test.csv", "id_code\n00ab\n")
    write(tmp_path / "sample_submission.csv", "id_code,diagnosis\n00ab,0\n")
    assert labels("aptos", tmp_path) == {"train": ["2"], "test": [None]}


def test_messidor2(tmp_path):
    touch(tmp_path / "IMAGES", "1_PP.png", "2_PP.png", "IM3.JPG", "IM4.JPG")
    write(tmp_path / "messidor-2.csv", "left;right \n1_PP.png;2_PP.png\nIM3.JPG;IM4.JPG\n")
    write(
        tmp_path / "messidor_data.csv",
        "image_id,adjudicated_dr_grade,adjudicated_dme,adjudicated_gradable\n"
        "1_PP.png,0,0,1\n2_PP.png,1,0,1\nIM3.jpg,,,0\nIM4.jpg,3,1,1\n",
    )
    items = parts("messidor2", tmp_path)[""]
    assert rows(items, tmp_path / "IMAGES") == [
        ("1_PP.png", "0", "1"),
        ("2_PP.png", "1", "1"),
        ("IM4.JPG", "3", "2"),
    ]
    assert reasons(items) == ["ungradable"]


def test_deepdrid_takes_whichever_eye_is_graded(tmp_path):
    train = tmp_path / "regular_fundus_images/regular-fundus-training"
    test = tmp_path / "regular_fundus_images/Online-Challenge1&2-Evaluation"
    touch(train, "Images/7/7_r1.jpg", "Images/7/7_l1.jpg")
    touch(test, "Images/9/9_l1.jpg")
    write(
        train / "regular-fundus-training.csv",
        "patient_id,image_id,image_path,left_eye_DR_Level,right_eye_DR_Level,patient_DR_Level\n"
        "7,7_r1,\\regular-fundus-training\\7\\7_r1.jpg,0,,3\n"
        "7,7_l1,\\regular-fundus-training\\7\\7_l1.jpg,,3,3\n",
    )
    book = openpyxl.Workbook()
    book.active.append(["image_id", "DR_Levels"])
    book.active.append(["9_l1", 2])
    book.save(test / "Challenge1_labels.xlsx")
    assert labels("deepdrid", tmp_path) == {"train": ["0", "3"], "test": ["2"]}
    assert {record.subject for record in parts("deepdrid", tmp_path)["train"]} == {"7"}


def test_ddr_drops_ungradable_images(tmp_path):
    root = tmp_path / "DDR-dataset/DR_grading"
    touch(root, "train/a.jpg", "train/b.jpg", "valid/c.jpg")
    write(root / "train.txt", "a.jpg 0\nb.jpg 5\n")
    write(root / "valid.txt", "c.jpg 4\n")
    assert labels("ddr", tmp_path) == {"train": ["0"], "valid": ["4"]}
    assert reasons(parts("ddr", tmp_path)["train"]) == ["ungradable"]


def test_ddr_repackaged(tmp_path):
    touch(tmp_path, "DR_grading/DR_grading/a.jpg")
    write(tmp_path / "DR_grading.csv", "id_code,diagnosis\na.jpg,2\n")
    assert labels("ddr", tmp_path) == {"": ["2"]}
