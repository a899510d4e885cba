"""What an assistant model learns beside its network: from templates, from logs, or from both."""

import logging
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from random import Random

from tongyin.assistant.confidence import fit
from tongyin.assistant.logged.analyses import cues_in
from tongyin.assistant.logged.commands import PRIORS
from tongyin.assistant.logged.phrasing import count_trigrams, marks_of
from tongyin.assistant.logged.sampling import reworded, with_new_values
from tongyin.assistant.logged.utterance import Utterance
from tongyin.assistant.schema import Schema
from tongyin.assistant.values import kind_of
from tongyin.inference.loading import load_labeller
from tongyin.inference.scope import is_out_of_scope
from tongyin.phonetics.noise import Noise
from tongyin.storage.manifest import Manifest
from tongyin.tasks.examples import Example
from tongyin.tasks.nlu import has_values
from tongyin.training.fast_path import quickest_backend
from tongyin.training.job import TrainingJob

log = logging.getLogger(__name__)

MOST_CALIBRATED = 400  # dev rows
PRIOR_STRENGTH = 1.0
NOISE, NOISE_KINDS = 0.1, ("homophone", "near", "drop", "insert")
CUE_SHARE = 0.02  # of an intent's rows, which must hold a negation for it to be a way to ask


def schema_of(job: TrainingJob, logged: Sequence[Example]) -> Schema:
    """`logged` are the rows with their slots placed."""
    slots: dict[str, set[str]] = {}
    values: dict[str, list[str]] = defaultdict(list)
    cues: dict[str, Counter[str]] = {example.label: Counter() for example in logged if example.label}
    wordings = []
    for example in logged:
        for slot in example.values:
            values[slot.label].append(slot.value)
        heard = Utterance.of(example.text, job.language)
        if example.label and len(heard) and not is_out_of_scope(example.label):
            slots.setdefault(example.label, set()).update(slot.label for slot in example.values)
            outside = heard
            for start, end, _ in example.spans[::-1]:
                if units := heard.units_in(start, end):
                    outside = outside.replaced(units.start, units.stop, "x")
            cues[example.label].update(cues_in(outside))
            wordings.append(marks_of(heard, example.spans))
    rows = Counter(example.label for example in logged)
    found = {slot: kind_of(own[:: 1 + len(own) // 300], job.language) for slot, own in values.items()}
    templated = job.templates.slot_labels if job.templates else ()
    kinds = {slot: kind for slot, kind in found.items() if kind and slot not in templated} | job.slot_types
    if kinds:
        log.info("These slots have typed values: %s.", ", ".join(f"{slot} ({kind})" for slot, kind in kinds.items()))
    return Schema(
        slots={intent: sorted(own) for intent, own in slots.items()},
        kinds=kinds,
        cues={i: sorted(cue for cue, count in own.items() if count >= CUE_SHARE * rows[i]) for i, own in cues.items()},
        trigrams=count_trigrams(wordings),
        templates=job.templates.templates.document if job.templates else None,
    )


def as_users_say(examples: Sequence[Example], kinds: Mapping[str, str], language: str, seed: int) -> list[Example]:
    """Rows that were held out are as alike as the training rows. Users add fillers, and bring names of their own."""
    random, labels = Random(seed), {span.label for example in examples for span in example.spans} - set(kinds)
    changed = (with_new_values(each, labels, random) if random.random() < 0.3 else each for each in examples)
    return [reworded(example, language, random) for example in changed]


def calibrate(folder: Path, schema: Schema, dev: Sequence[Example], seed: int) -> None:
    """Fit the confidence to logged rows that training has not seen: as they were heard, and with fillers and noise."""
    manifest, random = Manifest.of(folder), Random(seed)
    rows = [example for example in dev if example.label and example.knows_entities and example.text.strip()]
    rows = random.sample(rows, min(len(rows), MOST_CALIBRATED))
    if not any(example.transcript for example in rows):
        noise = Noise(manifest.language, NOISE_KINDS)
        rows = [
            *rows[::2],
            *(reworded(e, manifest.language, random).with_noise(noise, NOISE, random)[0] for e in rows[1::2]),
        ]
    labeller = replace(load_labeller(folder, manifest, backend=quickest_backend(manifest)), schema=schema)
    evidence: dict[str, list[tuple[Mapping[str, float], bool]]] = defaultdict(list)
    for example, result in zip(rows, labeller.by_network(rows) if rows else (), strict=True):
        first, *more = labeller.command_reader(example).verdicts(result)
        if (analysis := first.analysis) and first.is_command and not more:
            is_right = analysis.intent == example.label and has_values(
                analysis.entities, analysis.fixed, example.values
            )
            evidence[analysis.by].append((analysis.features, is_right))
    weights = dict(PRIORS)
    for name, own in evidence.items():
        weights[name] = fit(weights[name], [row for row, _ in own], [is_right for _, is_right in own], PRIOR_STRENGTH)
    replace(schema, weights=weights).save(folder)
    replace(manifest, commands=True).save(folder)
