"""Files of templates in hassil's format, merged into one document that remembers where each part came from."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from itertools import islice
from pathlib import Path
from typing import Any

import hassil
import yaml

from tongyin.assistant.wording import check_wording
from tongyin.errors import TongyinError, error_at
from tongyin.io.files import TextFile, checked_path, is_path, require_holdable

MOST_PARTS = 2_000_000  # YAML's aliases can make a short file stand for any number
PRECEDENCE = "precedence"  # the key under which a block keeps the place of its source
_SECTIONS = ("intents", "lists", "expansion_rules")
_MAPPINGS = (*_SECTIONS, "responses", "wording")
_SIGNS = {
    ".json": re.compile(
        r'\A[^\[{]*\{.*?"(?:(?:intents|lists|expansion_rules|responses|wording)"\s*:\s*\{|skip_words"\s*:)', re.DOTALL
    ),
    **dict.fromkeys(
        (".yaml", ".yml"),
        re.compile(r"""(?m)(?:^|\r)\{?["']?(?:intents|lists|expansion_rules|skip_words|responses|wording)["']?\s*:"""),
    ),
}
# The intents project keeps its sources in a layout of its own, which its build turns into hassil's format.
_UNBUILT = re.compile(r"(?m)^data:\s*$[\s\S]*^\s*(?:- )?sentences:")
_BUILT_IN = (
    "For Home Assistant's own templates, pip install home-assistant-intents, "
    'and load home_assistant_intents.get_intents("zh-CN").'
)
_BLOCK_KEYS: dict[str, type] = {
    "sentences": list,
    "slots": dict,
    "requires_context": dict,
    "excludes_context": dict,
    "required_keywords": list,
    "lists": dict,
    "expansion_rules": dict,
    "metadata": dict,
    "response": str,
}
_KIND_NAMES: dict[type, str] = {list: "list", dict: "mapping", str: "text"}
_FULL_WIDTH_SYNTAX = re.compile(r"[｜｛｝［］]|（[^（）]*\|[^（）]*）|【[^【】]*\|[^【】]*】")
_INLINE_RANGE = re.compile(r"\{(?P<least>\d{1,18})\.\.(?P<most>\d{1,18})(?:,(?P<step>\d{1,18}))?:")
# YAML 1.1 reads the intent on as true, the time 8:30 as 510, and the room 010 as 8.
_TEXT_THAT_YAML_CONVERTS = re.compile(r"(?i)on|off|yes|no|\d+(?::\d+)+|0\d+")
_LANGUAGES = {"zh-hk": "yue", "yue": "yue", "zh-yue": "yue", "zh-cn": "cmn", "zh-tw": "cmn"}


@dataclass
class Templates:
    document: dict[str, Any] = field(default_factory=lambda: {name: {} for name in _SECTIONS})
    files: dict[Path, str] = field(default_factory=dict)

    @property
    def language(self) -> str | None:
        return _LANGUAGES.get(str(self.document.get("language")).lower().replace("_", "-"))

    def error(self, quoted: object, problem: str) -> TongyinError:
        """Return an error at the first line that holds `quoted`, as a whole value if any line does."""
        spellings = [re.escape(each) for each in (str(quoted), json.dumps(str(quoted))[1:-1])]
        for frame in (r"""(?m)(?:["']|^[ \t]*(?:- +)?|: )({})(?:["':]|[ \t]*(?:#|\r?$))""", "({})"):
            for path, text in self.files.items():
                found = re.search(frame.format("|".join(spellings)), text)
                if found:
                    return error_at(path, text.count("\n", 0, found.start(1)) + 1, problem)
        return TongyinError(f"{next(iter(self.files), 'The templates')}: {problem}")

    def add(self, document: Any, source: object, precedence: int = 0) -> None:
        """Merge a document as Home Assistant does: lists grow, and other values are replaced."""
        if not isinstance(document, Mapping):
            raise TongyinError(f"{source} must hold a mapping, with keys such as intents and lists.")
        if sum(1 for _ in islice(_parts(document), MOST_PARTS + 1)) > MOST_PARTS:
            raise TongyinError(f"{source} is too large: templates have at most {MOST_PARTS:,} parts.")
        document = json.loads(json.dumps(_with_text_keys(document), default=str))
        added = {section: document.get(section) or {} for section in _MAPPINGS}
        for section, parts in added.items():
            if not isinstance(parts, dict):
                raise self.error(section, f"{section} must be a mapping from names.")
        intents = added["intents"].items()
        added["intents"] = {name: {"data": self._blocks(name, intent, precedence)} for name, intent in intents}
        for rule in added["expansion_rules"].values():
            self._check_spelling(str(rule))
        added["skip_words"] = document.get("skip_words") or []
        if not _are_strings(added["skip_words"]):
            raise self.error("skip_words", "skip_words must be a list of words.")
        self._check_wording(added["wording"])
        self._merge(added, source)
        self.document["language"] = self.document.get("language") or document.get("language")

    def _merge(self, added: dict[str, Any], source: object) -> None:
        for name, definition in added["lists"].items():
            earlier = self.document["lists"].get(name, definition)
            if _kind_of_list(earlier) != _kind_of_list(definition):
                raise self.error(name, f"the list {name} is defined again in {source}, as another kind of list.")
        try:
            hassil.merge_dict(self.document, added)
        except (AssertionError, TypeError) as error:
            raise TongyinError(f"{source} cannot be merged with the templates before it: {error}") from None

    def _blocks(self, name: str, intent: Any, precedence: int) -> list[dict[str, Any]]:
        blocks = intent.get("data") if isinstance(intent, dict) else None
        if not (isinstance(blocks, list) and all(isinstance(block, dict) for block in blocks)):
            raise self.error(name, f"the intent {name} needs `data`: a list of blocks, each with `sentences`.")
        for block in blocks:
            self._check_block(name, block)
        return [{key: value for key, value in block.items() if value} | {PRECEDENCE: precedence} for block in blocks]

    def _check_block(self, intent: str, block: dict[str, Any]) -> None:
        for key in block.keys() - _BLOCK_KEYS.keys():
            # hassil would pass over such a key, and with it over a condition.
            for meant in get_close_matches(key.lower(), _BLOCK_KEYS, n=1, cutoff=0.8):
                raise self.error(key, f"a block has no key {key}. Write {meant}.")
        if not _are_strings(block.get("sentences")):
            raise self.error(intent, f"each block of {intent} needs `sentences`: a list of texts, each in quotes.")
        for key, kind in _BLOCK_KEYS.items():
            if block.get(key) and not isinstance(block[key], kind):
                raise self.error(key, f"the {key} of a block of {intent} must be a {_KIND_NAMES[kind]}.")
        for sentence in block["sentences"]:
            if not sentence.strip():
                raise self.error(intent, f"a sentence of {intent} is empty.")
            self._check_spelling(sentence)

    def _check_spelling(self, template: str) -> None:
        """Refuse the slips that hassil takes for words, or that would never match."""
        if _FULL_WIDTH_SYNTAX.search(template):
            raise self.error(template, f"write brackets and bars in half width, as in (a|b), in {template:.80}")
        for found in _INLINE_RANGE.finditer(template):
            if int(found["least"]) > int(found["most"]) or int(found["step"] or 1) < 1:
                raise self.error(template, f"a range must count up, in steps of 1 or more, in {template:.80}")

    def _check_wording(self, wording: dict[str, Any]) -> None:
        for name, entries in wording.items():
            try:
                check_wording({name: entries})
            except ValueError as error:
                raise self.error(name, f"{error}.") from None


def is_document(source: object) -> bool:
    """Return whether a source is a dict in hassil's format, and not a table in memory."""
    return isinstance(source, Mapping) and any(isinstance(source.get(key), Mapping) for key in _MAPPINGS)


def template_files(source: object, encoding: str) -> dict[Path, str]:
    """Return the text of each file of templates in a source, or nothing if the source is other data."""
    if not is_path(source):
        return {}
    path = checked_path(source)
    found = {}
    for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
        is_hidden = any(part.startswith(".") for part in file.relative_to(path).parts)
        sign = _SIGNS.get(file.suffix.lower())
        if sign and file.is_file() and not is_hidden:
            require_holdable(file)
            text = TextFile(file, encoding).read()
            if _UNBUILT.search(text) and not sign.search(text):
                raise error_at(file, 1, f"this file has no `intents`. {_BUILT_IN}")
            is_other_data = re.search(r"(?m)^nlu:|\A\s*\{.*\}\s*\n\s*\{", text[:100_000])  # Rasa's, or JSON Lines
            if sign.search(text) and not is_other_data:
                found[file] = text
    return found


def read_templates(sources: Sequence[Any], encoding: str) -> tuple[Templates | None, list[Any]]:
    """Return the templates among the sources, and the other sources. A later source goes on top of an earlier one."""
    templates = Templates()
    others = []
    for precedence, source in enumerate(sources):
        files = template_files(source, encoding)
        templates.files |= files
        for path, text in files.items():
            templates.add(_parsed(path, text), path, precedence)
        if is_document(source):
            templates.add(source, "The templates", precedence)
        elif not files:
            others.append(source)
    if len(others) == len(sources):
        return None, others
    if not any(block.get("sentences") for each in templates.document["intents"].values() for block in each["data"]):
        raise templates.error("intents", f"there are no intents. {_BUILT_IN}")
    return templates, others


class _Loader(yaml.SafeLoader):
    """A YAML loader that watches for repeated keys.

    YAML would keep only the last of two equal keys, and so lose an intent in silence.
    """

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        is_text = isinstance(node, yaml.ScalarNode) and _TEXT_THAT_YAML_CONVERTS.fullmatch(node.value)
        return node.value if is_text else super().construct_object(node, deep)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if not isinstance(key, yaml.ScalarNode) or key.value in seen:
                problem = f"{key.value} stands twice" if isinstance(key, yaml.ScalarNode) else "this is no text"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.add(key.value)
        return super().construct_mapping(node, deep)


def _parsed(path: Path, text: str) -> Any:
    def without_twins(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        unique = dict(pairs)
        if len(unique) < len(pairs):
            ((twin, _),) = Counter(key for key, _ in pairs).most_common(1)
            raise Templates(files={path: text}).error(twin, f"{twin} stands twice.")
        return unique

    try:
        is_json = path.suffix.lower() == ".json"
        return json.loads(text, object_pairs_hook=without_twins) if is_json else yaml.load(text, _Loader)
    except json.JSONDecodeError as error:
        raise error_at(path, error.lineno, f"this is not valid JSON: {error.msg}.") from None
    except yaml.MarkedYAMLError as error:
        mark = error.context_mark if "quoted" in str(error.context) else error.problem_mark
        problem = f"this is not valid YAML: {error.problem}. A sentence that starts with a bracket needs quotes."
        raise error_at(path, mark.line + 1 if mark else 1, problem) from None
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        raise TongyinError(f"{path} cannot be read as templates: {str(error).splitlines()[0]}") from None


def _parts(document: Any) -> Iterator[Any]:
    waiting = [document]
    while waiting:
        part = waiting.pop()
        yield part
        if isinstance(part, Mapping):
            waiting += part.values()
        elif isinstance(part, list):
            waiting += part


def _are_strings(values: Any) -> bool:
    return isinstance(values, list) and all(isinstance(value, str) for value in values)


def _with_text_keys(part: Any) -> Any:
    """Turn every key into a string. YAML reads a key such as 2027-03-10 as a date, which JSON cannot hold."""
    if isinstance(part, Mapping):
        return {str(key): _with_text_keys(value) for key, value in part.items()}
    return list(map(_with_text_keys, part)) if isinstance(part, list) else part


def _kind_of_list(definition: Any) -> list[str]:
    return [kind for kind in ("values", "range", "wildcard") if isinstance(definition, dict) and kind in definition]
