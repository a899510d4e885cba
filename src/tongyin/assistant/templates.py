"""Files of templates in hassil's format, merged into one document that remembers where each part came from."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from tongyin.errors import TongyinError, error_at
from tongyin.io.files import TextFile, checked_path, is_path, require_holdable

MOST_PARTS = 2_000_000  # YAML's aliases can make a short file stand for any number
_SECTIONS = ("intents", "lists", "expansion_rules")
_SIGNS = {
    ".json": re.compile(r'\A[^\[{]*\{.*?"(?:intents|lists|expansion_rules)"\s*:\s*\{', re.DOTALL),
    **dict.fromkeys(
        (".yaml", ".yml"), re.compile(r"""(?m)(?:^|\r)\{?["']?(?:intents|lists|expansion_rules)["']?\s*:""")
    ),
}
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
        """At the first line that holds `quoted`: as a whole value if any does."""
        spellings = [re.escape(each) for each in (str(quoted), json.dumps(str(quoted))[1:-1])]
        for frame in (r"""(?m)(?:["']|^[ \t]*(?:- +)?|: )({})(?:["':]|[ \t]*(?:#|\r?$))""", "({})"):
            for path, text in self.files.items():
                if found := re.search(frame.format("|".join(spellings)), text):
                    return error_at(path, text.count("\n", 0, found.start(1)) + 1, problem)
        return TongyinError(f"{next(iter(self.files), 'The templates')}: {problem}")

    def add(self, document: Any, source: object) -> None:
        if not isinstance(document, Mapping):
            raise TongyinError(f"{source} must hold a mapping, with keys such as intents and lists.")
        if sum(1 for _ in zip(range(MOST_PARTS + 1), _parts(document), strict=False)) > MOST_PARTS:
            raise TongyinError(f"{source} is too large: templates have at most {MOST_PARTS:,} parts.")
        document, own = json.loads(json.dumps(document, default=str)), self.document
        for section in _SECTIONS:
            if not isinstance(parts := document.get(section) or {}, dict):
                raise self.error(section, f"{section} must be a mapping from names.")
            for name, part in parts.items():
                if section == "intents":
                    own[section].setdefault(name, {"data": []})["data"] += self._blocks(name, part)
                elif own[section].setdefault(name, part) != part:
                    raise self.error(name, f"{name} is defined again in {source}, and differently.")
        if not _are_strings(skipped := document.get("skip_words") or []):
            raise self.error("skip_words", "skip_words must be a list of words.")
        own["skip_words"] = [*own.get("skip_words", []), *skipped]
        own["language"] = own.get("language") or document.get("language")

    def _blocks(self, name: str, intent: Any) -> list[dict[str, Any]]:
        blocks = intent.get("data") if isinstance(intent, dict) else None
        if not (isinstance(blocks, list) and blocks and all(isinstance(block, dict) for block in blocks)):
            raise self.error(name, f"the intent {name} needs `data`: a list of blocks, each with `sentences`.")
        for block in blocks:
            if not (_are_strings(sentences := block.get("sentences")) and sentences):
                raise self.error(name, f"each block of {name} needs `sentences`: a list of texts, each in quotes.")
            for key in ("slots", "requires_context", "excludes_context", "lists", "expansion_rules"):
                if not isinstance(block.get(key) or {}, dict):
                    raise self.error(sentences[0], f"the {key} of this block must be a mapping.")
        return [{key: value for key, value in block.items() if value and key != "metadata"} for block in blocks]


def template_files(source: object, encoding: str) -> dict[Path, str]:
    """With their text. Empty if the source is other data."""
    if not is_path(source):
        return {}
    path, found = checked_path(source), {}
    for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
        is_hidden = any(part.startswith(".") for part in file.relative_to(path).parts)
        if (sign := _SIGNS.get(file.suffix.lower())) and file.is_file() and not is_hidden:
            require_holdable(file)
            text = TextFile(file, encoding).read()
            is_other_data = re.search(r"(?m)^nlu:|\A\s*\{.*\}\s*\n\s*\{", text[:100_000])  # Rasa's, or JSON Lines
            if (sign.search(text) or (path.is_dir() and "skip_words" in text)) and not is_other_data:
                found[file] = text
    return found


def read_templates(sources: Sequence[Any], encoding: str) -> tuple[Templates | None, list[Any]]:
    """The templates among the sources, and the other sources."""
    templates, others = Templates(), []
    for source in sources:
        if files := template_files(source, encoding):
            templates.files |= files
            for path, text in files.items():
                templates.add(_parsed(path, text), path)
        elif isinstance(source, Mapping) and isinstance(source.get("intents"), Mapping):
            templates.add(source, "The templates")
        else:
            others.append(source)
    if len(others) < len(sources) and not templates.document["intents"]:
        raise templates.error("intents", "there are no intents.")
    return (templates if len(others) < len(sources) else None), others


class _Loader(yaml.SafeLoader):
    """YAML would keep only the last of two equal keys, and so lose an intent in silence."""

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
        if len(unique := dict(pairs)) < len(pairs):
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
        yield (part := waiting.pop())
        waiting += part.values() if isinstance(part, Mapping) else part if isinstance(part, list) else ()


def _are_strings(values: Any) -> bool:
    return isinstance(values, list) and all(isinstance(value, str) for value in values)
