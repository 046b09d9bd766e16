"""Fits Jevstiller or TRACER to a teacher's answers, and routes fresh rows. Both run as libraries, with no network.

Usage: distillers_driver.py jevstiller|tracer|stream FOLDER TARGET
FOLDER holds rows.json, with `texts`, the teacher's `labels` and the number of `known` rows, and their `vectors`.
Prints, for each later row, the peer's label, its score, and whether it would answer without the teacher.
With `stream`, Jevstiller learns from nothing while it answers every row, and each line also has its milliseconds.
"""
import json
import sys
import time
from pathlib import Path

import numpy as np

peer, folder, target = sys.argv[1], Path(sys.argv[2]), float(sys.argv[3])
rows = json.loads((folder / "rows.json").read_text())
texts, labels, known = rows["texts"], rows["labels"], rows["known"]
vectors = np.fromfile(folder / "vectors", dtype=np.float32).reshape(len(texts), -1)


def open_jevstiller(**settings):
    from jevstiller import Config, Jevstiller, Task, TeacherOutput

    place = {text: index for index, text in enumerate(texts)}
    classes = sorted(set(labels))

    class Teacher:
        name = "recorded"

        def classify(self, batch, task):
            answers = [labels[place[text]] for text in batch]
            return [TeacherOutput(label, {each: float(each == label) for each in classes}, 1.0) for label in answers]

    class Encoder:
        id, dim = "given", vectors.shape[1]

        def encode(self, batch):
            return vectors[[place[text] for text in batch]]

    config = Config(min_samples_per_class=5, train_threads=1, **settings)
    return Jevstiller(Task("bench", "Classify.", classes, target), Teacher(), folder, encoder=Encoder(), config=config)


def stream():
    loop = open_jevstiller(training="inline")
    for text in texts:
        started = time.perf_counter()
        [result] = loop.classify_batch([text])
        yield result.label, result.confidence, result.source != "teacher", 1000 * (time.perf_counter() - started)
    loop.close()


def jevstiller():
    loop = open_jevstiller(training="manual", mode="teacher_only")
    for start in range(0, known, 500):
        loop.classify_batch(texts[start : min(known, start + 500)])
    loop.drain()
    version = loop.train_now().version
    routed = loop.evaluate(texts[known:], labels[known:], version) if version else None
    loop.close()
    return zip(routed["student_label"], routed["student_conf"], routed["accepted"]) if routed else []


def tracer():
    from tracer.api import fit, load_router
    from tracer.config import FitConfig
    from tracer.fit.pipeline import apply_stage

    traces = folder / "traces.jsonl"
    traces.write_text("".join(json.dumps({"input": t, "teacher": l}) + "\n" for t, l in zip(texts[:known], labels)))
    # Its trees and SGD take many minutes on 77 classes.
    slow = ("sgd_log", "dt", "rf", "et", "gbt", "xgb")
    config = FitConfig(target, (target,), max_fit_labels=known, verbose=False, skip_candidates=slow)
    if fit(traces, folder / "tracer", embeddings=vectors[:known], config=config).manifest.selected_method is None:
        return []
    router = load_router(folder / "tracer")
    guesses, _, scores = apply_stage(router._stages[0], vectors[known:])
    routed = router.predict_batch(vectors[known:])
    names = [label or router._label_space[guess] for label, guess in zip(routed["labels"], guesses)]
    return zip(names, scores, routed["handled"])


answers = {"jevstiller": jevstiller, "tracer": tracer, "stream": stream}[peer]()
fields = {"label": str, "score": float, "isLocal": bool, "ms": float}.items()
print(json.dumps([{name: kind(value) for (name, kind), value in zip(fields, answer)} for answer in answers]))
