"""The last step of `make demo`: scores runs on the demo's test digits, side by side."""

import sys

from uda_cli import console
from uda_cli.evaluation.wording import with_interval
from uda_cli.workflow import Run

console.stderr.quiet = True
print("\nAccuracy on handwritten digits that no model has seen, with 95 % intervals:")
for run in map(Run, sys.argv[1:]):
    method, scores = run.folder.read_report()["method"], run.evaluate("demo-digits@test")
    print(f"  {method:12} {with_interval('accuracy', scores)}   {run.folder.page}")
