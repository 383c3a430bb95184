"""The peak size of the tensors in one step of the 896-pixel recipe, with and without checkpointing.

Usage: python benchmarks/memory.py

The step runs on torch's meta device, so it needs no GPU and computes nothing. It is in float32,
whose activations are twice bfloat16's. CUDA's own context and workspaces are not counted.
"""

import weakref
from pathlib import Path
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from uda_cli.recipes import with_file
from uda_cli.testing import tiny_trainer


class Peak(TorchDispatchMode):
    def __init__(self, resident: list[torch.Tensor]) -> None:
        super().__init__()
        self.live: dict[int, int] = {}
        self.bytes = 0
        self.count(resident)

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        self.count(result := func(*args, **(kwargs or {})))
        return result

    def count(self, values: Any) -> None:
        for value in tree_leaves(values):
            if torch.is_tensor(value) and id(storage := value.untyped_storage()) not in self.live:
                self.live[id(storage)] = storage.nbytes()
                weakref.finalize(storage, self.live.pop, id(storage))
        self.bytes = max(self.bytes, sum(self.live.values()))


if __name__ == "__main__":
    recipe = with_file(Path("rcg-eyepacs-idrid"), {"task.classes": list("01234")})
    for checkpointing in (False, True):
        trainer = tiny_trainer(recipe | {"backbone.checkpointing": checkpointing}, device="meta")
        trainer.step(0)  # The optimiser's state appears with its first step.
        with Peak(list(trainer.state().values())) as peak:
            trainer.step(trainer.train.steps - 1)
        print(f"backbone.checkpointing={checkpointing}: {peak.bytes / 2**30:.1f} GiB")
