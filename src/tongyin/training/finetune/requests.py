"""What an assistant learns from its logs beside the network: each intent's slots and words, and the confidence."""

import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from random import Random

from tongyin.assistant.confidence import fit, fitted_weights
from tongyin.assistant.network_reader import BESIDE_COMMANDS, NetworkReader
from tongyin.assistant.schema import NETWORK_WEIGHTS, Schema
from tongyin.assistant.shown_words import learn_negations, learn_words
from tongyin.assistant.values import kind_of
from tongyin.assistant.wording import wording_for
from tongyin.defaults import is_out_of_scope
from tongyin.inference.loading import load_labeller
from tongyin.phonetics.noise import Noise
from tongyin.storage.manifest import Manifest
from tongyin.tasks.examples import Example
from tongyin.tasks.nlu import has_right_commands
from tongyin.training.fast_path import quickest_backend
from tongyin.training.finetune.rewording import reworded, with_new_values
from tongyin.training.job import TrainingJob
from tongyin.training.scope_fitting import NOISE, NOISE_KINDS

log = logging.getLogger(__name__)

MOST_CALIBRATED = 1000  # dev rows
MOST_TYPED = 300  # values of a slot that show its kind
PRIOR_STRENGTH = 2.0
NEW_NAMES_SHARE = 0.3


def schema_of(job: TrainingJob, spellings: Sequence[Example]) -> Schema:
    """`spellings` are the rows as they were said and as they were heard, with their slots placed."""
    templates = job.templates.templates.document if job.templates else None
    wording = wording_for(job.language, templates)
    clauses = []
    for example in spellings:
        for clause in example.clauses or (example,):
            if clause.label and not is_out_of_scope(clause.label):
                clauses.append(clause)
            elif example.clauses:
                clauses.append(replace(clause, label=BESIDE_COMMANDS))
    slots: dict[str, set[str]] = defaultdict(set)
    for clause in clauses:
        slots[clause.label].update(slot.label for slot in (*clause.values, *clause.implied))
    shown = learn_words(clauses, wording)
    return Schema(
        slots={intent: sorted(own) for intent, own in slots.items()},
        kinds=_kinds(job),
        cues=learn_negations(clauses, wording),
        words=shown.words,
        neighbours=shown.neighbours,
        values=shown.values,
        templates=templates,
    )


def _kinds(job: TrainingJob) -> dict[str, str]:
    values: dict[str, list[str]] = defaultdict(list)
    for example in job.data.examples:
        for slot in example.values:
            values[slot.label].append(slot.value)
    templated = job.templates.slot_labels if job.templates else ()
    found = {slot: kind_of(own[:: 1 + len(own) // MOST_TYPED], job.language) for slot, own in values.items()}
    kinds = {slot: kind for slot, kind in found.items() if kind and slot not in templated} | job.slot_types
    if kinds:
        log.info("These slots have typed values: %s.", ", ".join(f"{slot} ({kind})" for slot, kind in kinds.items()))
    return kinds


def as_users_say(examples: Sequence[Example], kinds: Mapping[str, str], language: str, seed: int) -> list[Example]:
    """Rows that were held out are as alike as the training rows. Users add fillers, and bring names of their own."""
    random = Random(seed)
    labels = {span.label for example in examples for span in example.spans} - set(kinds)
    changed = (with_new_values(e, labels, random) if random.random() < NEW_NAMES_SHARE else e for e in examples)
    return [reworded(example, language, random) for example in changed]


def calibrate(folder: Path, schema: Schema, dev: Sequence[Example], seed: int) -> None:
    """Fit the network's weights in the calibrator to rows that training has not seen, with and without a command.

    Unless the rows have a recogniser's own errors, every other one gets some.
    """
    manifest = Manifest.of(folder)
    random = Random(seed)
    rows = [example for example in dev if example.label and example.knows_entities and example.text.strip()]
    rows = random.sample(rows, min(len(rows), MOST_CALIBRATED))
    if not any(example.transcript for example in rows):
        noise = Noise(manifest.language, NOISE_KINDS)
        rows[1::2] = [example.with_noise(noise, NOISE, random)[0] for example in rows[1::2]]
    labeller = load_labeller(folder, manifest, backend=quickest_backend(manifest))
    reader = NetworkReader(schema, manifest.language)
    # Where every row asks for something, they would teach that a refusal is never right.
    has_refusals = any(is_out_of_scope(example.label) for example in rows)
    features = []
    are_right = []
    for example, reading in zip(rows, labeller.by_network(rows) if rows else (), strict=True):
        result = reader.by_the_words(reading, None)
        if result.commands or has_refusals:
            features.append(reader.features(reading, result))
            are_right.append(has_right_commands(example, result))
    prior = {name: weight for name, weight in fitted_weights().items() if name.startswith("network") or name == "base"}
    weights = fit(prior, features, are_right, PRIOR_STRENGTH)
    if not has_refusals:
        weights["network_no_command"] += prior["base"] - weights["base"]
    replace(schema, weights={NETWORK_WEIGHTS: weights}).save(folder)
    replace(manifest, commands=True).save(folder)
