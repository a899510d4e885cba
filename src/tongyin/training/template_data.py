"""Check templates against the user's lists, and draw from them what the network trains on."""

import logging
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice
from random import Random
from typing import Any

from tongyin.assistant.grammar import Grammar
from tongyin.assistant.sampling import Sampler, reworded
from tongyin.assistant.templates import Templates
from tongyin.assistant.values import KINDS
from tongyin.errors import TongyinError, require_choice
from tongyin.names.index import Hotwords
from tongyin.tasks.examples import Example

log = logging.getLogger(__name__)

# The templates carry the exact sentences, so a few layers and one pass over many draws are enough for the rest.
TEMPLATE_LAYERS, TEMPLATE_EPOCHS, TEMPLATE_BATCH, TEMPLATE_RATE = 4, 1, 16, 2e-4
FOR_EACH_INTENT, LEAST_DRAWN, MOST_DRAWN = 150, 1500, 6000
DEV_SIZE, HELD_OUT_SHARE = 300, 0.05
MOST_NAMES = 20_000


@dataclass(frozen=True)
class TemplateData:
    document: dict[str, Any]
    grammar: Grammar
    examples: list[Example]
    dev: list[Example]


def template_data(
    templates: Templates, hotwords: Hotwords | None, kinds: Mapping[str, str], language: str, seed: int
) -> TemplateData:
    grammar, random = Grammar(templates, kinds), Random(seed)
    segments = hotwords.matcher().segments if hotwords else []
    for name, text in grammar.name_lists.items():
        if not any(segment.totals(name)[0] for segment in segments):
            advice = f"Define it under lists, or give --hotwords with entries whose label is {name}."
            raise templates.error(text, f"there is no list {{{name}}}. {advice}")
    entries = (entry for segment in segments for entry in segment)
    sampler = Sampler(grammar, islice(entries, 0, None, 1 + len(hotwords or ()) // MOST_NAMES), random)
    # A template is held out whole, so that the dev data holds wordings that the network has not met.
    sizes = Counter(template.block for template in grammar.templates)
    spare = list({each.block: each for each in grammar.templates if sizes[each.block] > 2}.values())
    unseen = random.sample(spare, min(len(spare), int(HELD_OUT_SHARE * len(grammar.templates))))
    seen = [template for template in grammar.templates if template not in unseen]
    count = min(max(FOR_EACH_INTENT * len(templates.document["intents"]), LEAST_DRAWN), MOST_DRAWN)
    examples = [
        reworded(each, language, random) if random.random() < 0.6 else each for each in sampler.draw(seen, count)
    ]
    dev = [*sampler.draw(seen, DEV_SIZE // 2), *sampler.draw(unseen or seen, DEV_SIZE // 2)]
    log.info("Drew %d sentences from %d templates.", len(examples), len(grammar.templates))
    return TemplateData(templates.document, grammar, examples, [reworded(each, language, random) for each in dev])


def read_slot_types(given: str | Mapping[str, str] | None) -> dict[str, str]:
    if isinstance(given, str):
        pairs = [each.split("=") for each in given.replace("，", ",").split(",") if each.strip()]
        if any(len(pair) != 2 for pair in pairs):
            raise TongyinError(f"--slot-types takes pairs such as when=datetime,level=percent, not {given!r:.60}.")
        given = {slot.strip(): kind.strip().lower() for slot, kind in pairs}
    for slot, kind in (given or {}).items():
        require_choice(f"The kind of {slot}", kind, KINDS)
    return dict(given or {})
