"""The last step of `make demo`: scores two runs on the demo's test digits, side by side."""

import json
import sys

from runner import uda

baseline, adapted = (
    json.loads(uda("eval", run, "--data", "demo-digits@test", "--json")) for run in sys.argv[1:]
)
print(f"\nAccuracy on {adapted['n']} handwritten digits that neither model has seen:")
print(f"  trained on the font alone    {baseline['accuracy']:.1%}")
print(f"  adapted, without any labels  {adapted['accuracy']:.1%}")
gain = 100 * (adapted["accuracy"] - baseline["accuracy"])
print(f"  gain                         {gain:+.1f} points")
