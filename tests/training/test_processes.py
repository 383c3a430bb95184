"""Two CPU processes over gloo, on the loopback address."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from samples import TINY, noise, read_table, same_weights, save
from uda_cli.registry import METHODS

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="names Linux's loopback interface")

SHARER = Path(__file__).with_name("sharer.py")
LOOPBACK = {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": ""}
RCG = ["--source", "source", "--target", "target", "--method", "rcg", "--ordinal", *TINY]


def torchrun(*arguments):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    launcher = ["--nproc-per-node=2", "--master-addr=127.0.0.1", f"--master-port={port}"]
    return subprocess.run(
        [sys.executable, "-m", "torch.distributed.run", *launcher, *map(str, arguments)],
        env=os.environ | LOOPBACK,
        capture_output=True,
        text=True,
        timeout=600,
    )


@pytest.fixture
def launched(monkeypatch):
    for name, value in {"TORCHELASTIC_RUN_ID": "a", "WORLD_SIZE": "2", "RANK": "0"}.items():
        monkeypatch.setenv(name, value)


def test_every_methods_replicas_stay_identical_and_equal_one_process(tmp_path):
    done = torchrun(SHARER, tmp_path)
    assert done.returncode == 0, done.stderr
    first, second = (torch.load(tmp_path / f"{rank}.pt") for rank in "01")
    assert sorted(first["noisy"]) == METHODS.names()
    torch.testing.assert_close(first["noisy"], second["noisy"], atol=0, rtol=0)
    alone = first["alone"] | second["alone"]
    assert set(METHODS.names()) - set(alone) == {"adabn", "dmrl"}
    torch.testing.assert_close(first["shared"], alone, atol=2e-4, rtol=2e-3)


def test_one_process_writes_a_run_that_stops_resumes_and_predicts_on_one_cpu(sites, uda):
    save(noise(7), "target/0/odd.png")  # Thirteen images do not divide between two.
    whole = torchrun("-m", "uda_cli", "train", *RCG, "--out", "whole")
    assert whole.returncode == 0, whole.stderr
    assert whole.stderr.count("Saved whole") == whole.stderr.count("in 2 processes") == 1
    assert sum(json.loads(Path("whole/report.json").read_text())["predicted_counts"]) == 13
    uda("predict", "whole", "--out", "answers.csv", "--device", "cpu")
    assert len(read_table("answers.csv")) == 13

    Path("stopper.py").write_text(STOPS_THE_SECOND_PROCESS)
    stopped = torchrun("stopper.py", "train", *RCG, "--out", "run")
    assert stopped.stderr.count("Stopped after step 3") == 1
    assert torchrun("-m", "uda_cli", "train", "--resume", "--out", "run").returncode == 0
    assert same_weights("run", "whole")


STOPS_THE_SECOND_PROCESS = """
import os, signal
from uda_cli.cli import main
from uda_cli.training.trainer import Trainer

def step(trainer, number, real=Trainer.step):
    if number == 2 and os.environ["RANK"] == "1":
        signal.raise_signal(signal.SIGTERM)
    return real(trainer, number)

Trainer.step = step
main()
"""


def test_a_batch_that_cannot_be_shared_is_refused(train, launched):
    assert "train.batch_size=8" in train("--set", "train.batch_size=7", status=2).err


def test_other_commands_are_refused(uda, launched):
    assert "Only train runs under torchrun" in uda("eval", "run", status=2).err


def test_a_schedulers_variables_alone_start_no_group(train, monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "2")
    monkeypatch.setenv("RANK", "1")
    train()
    assert Path("run/model.safetensors").exists()
