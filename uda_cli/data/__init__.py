"""From a SPEC to augmented batches: list, decode, cache, sample, augment."""
