"""Scores a model on labelled images, and says how those images relate to its training."""

from typing import Any

import numpy as np

from uda_cli.data.classes import labelled_items
from uda_cli.data.pool import list_pool
from uda_cli.errors import InputError
from uda_cli.evaluation.inference import predict
from uda_cli.evaluation.metrics import score
from uda_cli.model.predictor import Predictor
from uda_cli.runs.seen import Seen, subject_hash
from uda_cli.settings import InputSettings


def evaluate(
    predictor: Predictor, seen: Seen, data: InputSettings, drop_labels: list[str]
) -> dict[str, Any]:
    task = predictor.task.model_copy(
        update={"drop_labels": [*predictor.task.drop_labels, *drop_labels]}
    )
    pool = list_pool(data, labelled=True, views=task.views)
    items, labels = labelled_items(pool, task)
    if not items:
        raise InputError(
            f"{pool.name} has no labels to score against. Name labelled images with --data, "
            "or use `uda predict`."
        )
    true, predicted = [], []
    trained = same_subject = adapted = 0
    for prediction in predict(predictor, items, data):
        true.append(labels[prediction.index])
        predicted.append(prediction.decision)
        subject = items[prediction.index].subject_key
        if prediction.identity in seen.labelled_images:
            trained += 1
        elif subject is not None and subject_hash(subject) in seen.labelled_subjects:
            same_subject += 1
        adapted += prediction.identity in seen.adapted_images
    return score(np.array(true), np.array(predicted), task) | {
        "left_out": len(pool.items) - len(true),
        "overlap": {"trained_on": trained, "same_subject": same_subject, "adapted_on": adapted},
    }
