"""Fit the weights that judge an analysis by templates, on the `tune` half of the requests for Home Assistant.

The weights that judge the network alone stay at their priors here: each model fits them to its own dev rows.
"""

import tomllib
from pathlib import Path
from typing import Any

from benchmarks.assistant.home_requests import answer_of, home_requests
from benchmarks.assistant.templates import trained
from benchmarks.harness import parser
from tongyin.assistant.analyses import by_templates
from tongyin.assistant.confidence import FITTED, fit
from tongyin.assistant.parsing import Chart
from tongyin.assistant.utterance import Utterance
from tongyin.inference.loading import load_parts
from tongyin.tasks.examples import Example

L2 = 4.0
TIMES = {
    "Paraphrases": 4,
    "Heard": 2,
    "Two commands": 0,
}  # how often each set counts
CREDIT = """# Written by `python -m benchmarks.assistant.fit_confidence DATA`, from Home Assistant's templates and tests
# (by its contributors, CC BY 4.0), SMP2017-ECDT's requests, and model-written paraphrases.
"""


def main() -> None:
    options = parser(__doc__).parse_args()
    labeller: Any = load_parts(trained(options.data, options.out))[1]
    reader, judged = labeller.command_reader(Example("")), []
    for title, requests in home_requests(options.data, "tune").items():
        for request in requests * bool(times := TIMES.get(title, 1)):
            (result,) = labeller.by_network([Example(request.text)])
            chart = Chart(reader.schema.parser, Utterance.of(request.text, "cmn"), reader.names)
            if analysis := by_templates(chart, result, reader.typing):
                judged += [(analysis, request.commands)] * times
    weights = tomllib.loads(Path(__file__).with_name("confidence_priors.toml").read_text(encoding="utf-8"))
    meant = [(each, commands) for each, commands in judged if not each.is_refused]
    are_right = [answer_of([(each.intent, each.slots)]) == commands for each, commands in meant]
    weights["templates"] = fit(weights["templates"], [each.features for each, _ in meant], are_right, L2)
    features = [each.features | {"refused": each.is_refused} for each, _ in judged]
    weights["templates_none"] = fit(weights["templates_none"], features, [not commands for _, commands in judged], L2)
    tables = (f"\n[{name}]\n" + "".join(f"{k} = {v}\n" for k, v in own.items()) for name, own in weights.items())
    FITTED.write_text(CREDIT + "".join(tables), encoding="utf-8")


if __name__ == "__main__":
    main()
