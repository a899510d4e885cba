"""Home Assistant's templates and names, with no training, beside hassil: right commands, and wrong ones."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

import tongyin
from benchmarks.assistant.calibration import SURE, print_calibration
from benchmarks.assistant.home_requests import (
    CONTEXT,
    NAMES,
    TEMPLATES,
    Answer,
    answer_of,
    as_labelled,
    hard_requests,
    listed_requests,
    written_requests,
)
from benchmarks.harness import parser, print_header, print_row
from tongyin.demo.baselines import by_syllables, hassil_model


def readers(data: Path) -> dict[str, tongyin.Model]:
    templates = json.loads((data / TEMPLATES).read_bytes())
    ours = tongyin.load(data / TEMPLATES, hotwords=data / NAMES)
    return {
        "tongyin": ours,
        "hassil": hassil_model(templates, ours),
        "hassil on syllables": hassil_model(templates, ours, by_syllables()),
    }


def answer(result: Any) -> Answer:
    return answer_of((each.label, each.slots) for each in result.commands)


def share(flags: Sequence[object]) -> float:
    return 100 * float(np.mean(list(map(bool, flags))))


def print_written(models: dict[str, tongyin.Model], data: Path, part: str) -> None:
    requests = written_requests(data, part)
    home = [each for each in requests if each.intents]
    foreign = [each.text for each in requests if not each.intents]
    print(f"MASSIVE: {len(home)} requests for a home, and {len(foreign)} foreign ones")
    print_header(["Reader", "Right intent", "With a first suggestion", "Another intent", "Foreign, with a command"])
    for name, model in models.items():
        results: list[Any] = model.predict([each.text for each in home], context=CONTEXT)
        pairs = list(zip(results, home, strict=True))
        right = [r.commands and all(each.label in asked.intents for each in r.commands) for r, asked in pairs]
        suggested = [r.suggestions and r.suggestions[0].label in asked.intents for r, asked in pairs]
        wrong = [r.commands and not is_right for r, is_right in zip(results, right, strict=True)]
        acted = [answer(each) for each in model.predict(foreign, context=CONTEXT)]
        print_row(name, share(right), share(right) + share(suggested), share(wrong), share(acted))


def print_listed(models: dict[str, tongyin.Model], data: Path, part: str) -> None:
    judged = []
    print_header(["Right / wrong", "Number", *models])
    for title, requests in listed_requests(data, part).items():
        cells = []
        for name, model in models.items():
            results: list[Any] = model.predict([each.input for each in requests], context=CONTEXT)
            right = [answer(result) == each.commands for result, each in zip(results, requests, strict=True)]
            wrong = [result.commands and not is_right for result, is_right in zip(results, right, strict=True)]
            cells.append(f"{share(right):.1f} / {share(wrong):.1f}")
            if name == "tongyin":
                judged += [(r.confidence, is_right) for r, is_right in zip(results, right, strict=True) if r.commands]
        print_row(title, len(requests), *cells)
    print_calibration(judged)


def print_hard(models: dict[str, tongyin.Model], data: Path) -> None:
    requests = hard_requests(data)
    print(f"Hard requests: {len(requests)}, of which {sum(not each.commands for each in requests)} mean no command")
    print_header(["Reader", "Right commands", "Other commands", "Commands for none", f"Wrong at {SURE} or more"])
    for name, model in models.items():
        results: list[Any] = model.predict([each.text for each in requests], context=CONTEXT)
        acted = [(result, asked) for result, asked in zip(results, requests, strict=True) if result.commands]
        wrong = [(result, asked) for result, asked in acted if as_labelled(answer(result)) != asked.commands]
        for_none = sum(not asked.commands for _, asked in wrong)
        sure = [sum(result.confidence >= SURE for result, _ in each) for each in (wrong, acted)]
        print_row(name, len(acted) - len(wrong), len(wrong) - for_none, for_none, "{} of {}".format(*sure))


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--part", choices=("tune", "score"), default="score")
    options = arguments.parse_args()
    models = readers(options.data)
    print_written(models, options.data, options.part)
    print_listed(models, options.data, options.part)
    print_hard(models, options.data)


if __name__ == "__main__":
    main()
