"""Nothing is lost when a run stops, and nothing is replaced unasked."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from filelock import FileLock
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from samples import noise, same_weights, save
from uda_cli.training import job
from uda_cli.training.trainer import Trainer
from uda_methods import discrepancy

RCG = ["--method", "rcg", "--ordinal", "--steps", 8]


@pytest.fixture
def during_step(monkeypatch):
    """Does something once, in the middle of the given step."""

    def arrange(number, action):
        real, pending = Trainer.step, [action]

        def step(trainer, step):
            if step == number and pending:
                pending.pop()()
            return real(trainer, step)

        monkeypatch.setattr(Trainer, "step", step)

    return arrange


@pytest.fixture
def stopped(train, during_step):
    during_step(4, lambda: signal.raise_signal(signal.SIGINT))
    train(*RCG, status=1)


def logged_steps(run):
    return [json.loads(row)["step"] for row in Path(run, "metrics.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_and_resume_gives_the_same_weights(train, uda, during_step, number):
    train(*RCG, out="whole")
    during_step(4, lambda: signal.raise_signal(number))
    assert "uda train --resume --out run" in train(*RCG, status=1).err
    assert "--resume" in uda("eval", "run", status=2).err
    assert "after step 5" in uda("train", "--resume", "--out", "run").err
    assert same_weights("run", "whole")
    assert logged_steps("run") == list(range(1, 9))
    assert not Path("run/checkpoint.safetensors").exists()


def test_a_full_disk_leaves_the_previous_checkpoint_whole(train, during_step, monkeypatch):
    def fail(descriptor):
        monkeypatch.setattr(os, "fsync", real)
        raise OSError(28, "No space left on device")

    real, often = os.fsync, ["--set", "train.checkpoint_seconds=0"]
    train(*RCG, out="whole")
    during_step(5, lambda: monkeypatch.setattr(os, "fsync", fail))
    assert "No space left" in train(*RCG, *often, status=1).err
    assert "after step 5" in train(*RCG, *often, "--resume").err
    assert same_weights("run", "whole")
    assert logged_steps("run") == list(range(1, 9))


def test_resuming_with_other_settings_names_the_difference(train, stopped):
    assert "train.seed = 0, not 5" in train(*RCG, "--resume", "--seed", 5, status=2).err


def test_resuming_with_edited_settings_names_the_difference(uda, stopped):
    file = Path("run/settings.toml")
    file.write_text(file.read_text().replace("seed = 0", "seed = 5"))
    assert "train.seed" in uda("train", "--resume", "--out", "run", status=2).err


def test_resuming_with_changed_data_names_the_difference(uda, stopped):
    save(noise(99), "target/0/0-0.png")
    assert "target images" in uda("train", "--resume", "--out", "run", status=2).err
    assert Path("run/checkpoint.safetensors").exists()


def test_moved_data_resumes(train, uda, stopped):
    train(*RCG, out="whole")
    shutil.move("target", "moved")
    uda("train", "--resume", "--out", "run", "--target", "moved")
    assert same_weights("run", "whole")


def test_a_run_is_not_replaced_unasked(train):
    train()
    shutil.copytree("run", "copy")
    assert "--overwrite" in train("--seed", 1, status=2).err
    train("--overwrite", "--seed", 1, target="missing", status=2)
    assert same_weights("run", "copy")
    train("--overwrite", "--seed", 1)
    assert not same_weights("run", "copy")


def test_two_processes_cannot_write_one_run(train):
    with FileLock("run/.lock"):
        assert "Another process" in train(status=2).err


def test_a_refused_run_leaves_no_folder(train):
    train("--method", "rcg", status=2)
    assert not Path("run").exists()


def test_a_non_finite_loss_stops_the_run_with_its_name(train, during_step, monkeypatch):
    during_step(4, lambda: monkeypatch.setattr(discrepancy, "gather", lambda rows: rows / 0))
    assert (
        "'mmd_features' became nan at step 5"
        in train("--method", "dlarec", "--steps", 1000, status=1).err
    )
    assert not Path("run/model.safetensors").exists()


def test_a_replaced_run_is_kept_until_the_new_one_is_finished(train):
    train()
    shutil.copytree("run", "copy")
    train("--overwrite", "--set", "train.lr=1e30", status=1)
    assert same_weights("run/replaced", "copy")
    train("--seed", 1)
    assert not Path("run/replaced").exists() and not same_weights("run", "copy")


def test_a_users_own_settings_file_is_not_taken_for_a_run(train):
    Path("run").mkdir()
    Path("run/settings.toml").write_text("# Mine.")
    train(status=2)
    train("--resume", status=2)
    assert Path("run/settings.toml").read_text() == "# Mine."


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL and fork")
def test_a_few_kills_at_random_moments_lose_nothing():
    script = Path(__file__).parents[2] / "benchmarks/kills.py"
    seen = json.loads(subprocess.check_output([sys.executable, script, "3"]))
    assert seen["kills"] >= 3 and seen["runs that ended with the same weights"] >= 1


def test_tensorboard_shows_each_step_once_after_a_resume(train, uda, during_step):
    during_step(4, lambda: signal.raise_signal(signal.SIGINT))
    train(*RCG, "--set", "report.tensorboard=true", status=1)
    uda("train", "--resume", "--out", "run")
    shown = EventAccumulator("run/tensorboard").Reload().Scalars("loss/classification")
    logged = [json.loads(row) for row in Path("run/metrics.jsonl").read_text().splitlines()]
    assert [event.step for event in shown] == list(range(1, 9))
    assert [event.value for event in shown] == [row["classification"] for row in logged]


def test_a_run_that_is_interrupted_while_finishing_loses_no_step(train, uda, monkeypatch):
    train(*RCG, out="whole")
    with monkeypatch.context() as patch:
        patch.setattr(job, "finish", lambda *_: signal.raise_signal(signal.SIGINT))
        train(*RCG, status=130)
    assert "after step 8" in uda("train", "--resume", "--out", "run").err
    assert same_weights("run", "whole")
