"""Which column of a table plays which role."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from tongyin.errors import TongyinError, require_choice

# Earlier names win when a table has several.
KNOWN_NAMES = {
    "text": ("text", "sentence", "sentence1", "text_a", "text1", "utterance", "query", "review", "content", "abst",
             "文本", "句子", "内容", "內容"),
    "text_pair": ("text_pair", "sentence2", "text_b", "text2"),
    "label": ("label", "intent", "category", "class", "标签", "標籤", "類別", "类别", "意图", "意圖"),
    "entities": ("entities", "spans", "实体", "實體"),
    "labels": ("labels",),
    "slots": ("slots",),
    "transcript": ("transcript",),
    "hypotheses": ("hypotheses",),
    "tokens": ("tokens",),
    "tags": ("ner_tags", "tags"),
    "source": ("source", "hypothesis", "asr", "transcription", "original_text", "原文", "错误", "錯誤"),
    "target": ("target", "reference", "transcript", "expected", "correct_text", "corrected", "正确", "正確"),
}  # fmt: skip
SKIPPED = "_"


def plain_name(name: str) -> str:
    return "_".join(name.casefold().replace("-", " ").split())


@dataclass(frozen=True)
class Columns:
    """What `--columns` says: `text,label` for a file with no header, or `text=review` for one with other names."""

    in_order: tuple[str, ...] = ()
    renamed: dict[str, str] = field(default_factory=dict)
    known: Mapping[str, Sequence[str]] = field(default_factory=lambda: KNOWN_NAMES)

    @classmethod
    def parse(cls, option: str | None, known: Mapping[str, Sequence[str]] = KNOWN_NAMES) -> "Columns":
        if not option:
            return cls(known=known)
        if not isinstance(option, str):
            raise TongyinError(f'columns is a string such as "text=said,label=kind", not {option!r:.60}.')
        parts = [part.partition("=") for part in option.split(",")]
        roles = [role.strip() for role, _, _ in parts]
        for role in roles:
            require_choice("A role in --columns", role, [*known, SKIPPED])
            if role != SKIPPED and roles.count(role) > 1:
                raise TongyinError(f"--columns names {role} twice.")
        if not any(equals for _, equals, _ in parts):
            return cls(in_order=tuple(roles), known=known)
        if not all(name.strip() for _, _, name in parts):
            raise TongyinError("--columns takes either text,label (no header) or text=NAME,label=NAME, not a mix.")
        return cls(renamed={role: name for role, (_, _, name) in zip(roles, parts, strict=True)}, known=known)

    @property
    def is_given(self) -> bool:
        return bool(self.in_order or self.renamed)

    def header(self) -> list[str]:
        """Names for the columns of a file that has none."""
        return [f"column{number}" if role == SKIPPED else role for number, role in enumerate(self.in_order, 1)]

    def roles(self, header: Iterable[str]) -> dict[str, str]:
        """Map each role that the header fills to its column's name, as written."""
        written = {plain_name(name): name for name in reversed(list(header))}
        found = {
            role: written.pop(plain_name(name)) for role, name in self.renamed.items() if plain_name(name) in written
        }
        for role, names in self.known.items():
            name = next((name for name in names if name in written), None)
            if name and role not in self.renamed:
                found[role] = written[name]
        return found

    def repeated(self, header: Sequence[str]) -> str | None:
        """A name that stands twice in the header, which would hide one of its columns."""
        names = [plain_name(name) for name in header]
        return next((name for name in self.roles(header).values() if names.count(plain_name(name)) > 1), None)


def distinct_names(names: Sequence[str]) -> tuple[list[str], dict[str, str]]:
    """A name for each column, and the written names of those that had none of their own."""
    header: dict[str, None] = {}
    taken, written = set(names), {}
    for number, name in enumerate(names, 1):
        distinct = name
        if not name or name in header:
            distinct = f"{name or 'column'}{number}"
            while distinct in taken:
                distinct += "_"
            taken.add(distinct)
            written[distinct] = name
        header[distinct] = None
    return list(header), written
