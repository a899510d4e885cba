"""A request as a row of spoken units, and the words in it that any speaker may add, whatever the field.

The word lists are model-labelled, in simplified script, for Mandarin and Cantonese together.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from rapidfuzz.distance import Levenshtein

from tongyin.phonetics.characters import CharacterSounds, get_character_sounds
from tongyin.phonetics.word_paths import WordPaths, get_word_list
from tongyin.text.normalising import SPOKEN, alters_number
from tongyin.text.script import code_points

OPENERS = (
    "你好", "请你", "请问", "请", "麻烦你", "麻烦", "能不能", "可不可以", "可以", "能否", "能", "你", "我想要",
    "我想知道", "我想", "我要", "我需要", "帮我", "帮忙", "给我", "替我", "那个", "那就", "那", "嗯", "呃", "哎", "喂",
    "嘿", "快点", "快", "赶紧", "马上", "现在", "先", "再", "别忘了", "不要忘了", "不要忘记", "别忘记", "记得", "要不",
    "不如", "还是", "告诉我", "查一下", "看一下", "看看", "问一下", "唔该你", "唔该", "可唔可以", "同我", "帮手",
    "而家", "唔好唔记得", "话我知",
)  # fmt: skip
CLOSERS = (
    "好不好", "好吗", "好么", "行不行", "行吗", "可以吗", "可不可以", "谢谢你", "谢谢", "一下", "吧", "啊", "呀", "呗",
    "啦", "哦", "哈", "呢", "嘛", "吗", "唔该", "得唔得", "好唔好", "多谢", "喇", "吖", "丫", "先",
)  # fmt: skip
ASIDES = ("一下", "帮我", "给我", "一个")
_PARTICLES = (
    "那个", "这个", "一点点", "一点儿", "一点", "一些", "一会儿", "稍微", "家里", "屋里", "房间", "这里", "里面",
    "我的", "全都", "目前", "少少", *"的了把将给都再也就还是个些点儿下里那这我它去来着得嘅咗啲嗰呢佢晒返埋吓",
)  # fmt: skip
CONNECTORS = ("然后", "并且", "接着", "顺便", "同时", "另外", "还有", "而且", "以及", "跟住", "同埋", "跟手", "并")
CONJUNCTIONS = ("同埋", "还有", "以及", *"和跟与同及")
ASKING = "谁边为干点什怎如刚头已"  # how the refusals start that ask or report
DIRECTIONS = "高低大小加减升降开关增细闩"  # to overlook one of these is to do something else


def _any_of(*lists: tuple[str, ...]) -> str:
    return "|".join(sorted({word for words in lists for word in words}, key=lambda word: (-len(word), word)))


_FILLER = re.compile(_any_of(OPENERS, CLOSERS, ASIDES, _PARTICLES, CONNECTORS))
_OPENING, _CLOSING = re.compile(f"(?:{_any_of(OPENERS)})*+"), re.compile(f"(?:{_any_of(CLOSERS)}){{1,4}}$")
_ASIDE, _CONNECTOR = re.compile(_any_of(ASIDES, CONNECTORS)), re.compile(_any_of(CONNECTORS))
_CONDITION = "除了|除咗|除外|以外|之外|如果|要是|假如|万一"
# The first group is what only looks like a refusal.
_REFUSAL = re.compile(
    "((?:别|不要|不能|唔好|咪)(?:忘|唔记得)[了记]?|(.)[不没唔]\\2|有[没冇]有?|要不|不如|不然|不错|不过|对不起|不好意思|差不多|不够"
    "|不太|[看听睇][不唔][见清到]|不了|不着|唔该|唔够|系咪|[特分区类级性告识个鉴离派]别|别[墅的人名处致]|[猫妈]咪|咪[咕表高]|没有?$|不$)"
    "|不需要|不要|不用|不必|不想|不准|不许|不能|不可以|无需|无须|禁止|唔好|唔使|唔洗|唔要|唔想|唔准|^取消|^停止|没有?[让叫要说]|冇叫|[别甭勿咪不唔]"
    f"|{_CONDITION}|谁|边个|为什么|为啥|干嘛|点解|什么时候|怎么(?!样)|如何|刚才|刚刚|头先|已经"
)
_ASKS_STATE = re.compile("(?:[了着过][吗么没]有?|[咗左]未|[开关]着呢?)[啊呀]?$")
_CHANGE = re.compile("[调升提降增加减](?:[高低大小加少]|(?=[一两二三四五六七八九十]))(?![到至为成])|提前|推迟")
_MISHEARD_REFUSAL = re.compile(r"\b(?:bie|beng|bu (?:yao|yong|bi|xu|xiang|zhun)|m (?:hou|sai))\b")
_SYMBOLS = {"°": "度", "℃": "度"}


@dataclass(frozen=True)
class Utterance:
    """`said` has a character for each unit: simplified, in lower case, and with numerals for digits."""

    text: str
    language: str
    said: str
    starts: tuple[int, ...]
    ends: tuple[int, ...]

    @classmethod
    def of(cls, text: str, language: str) -> "Utterance":
        units = list(_units(text))
        said, starts, ends = zip(*units, strict=True) if units else ((), (), ())
        return cls(text, language, "".join(said), starts, ends)

    def __len__(self) -> int:
        return len(self.said)

    def replaced(self, first: int, last: int, said: str) -> "Utterance":
        """With other units in the place of these."""
        starts = (*self.starts[:first], *[self.starts[first]] * len(said), *self.starts[last:])
        ends = (*self.ends[:first], *[self.ends[last - 1]] * len(said), *self.ends[last:])
        return Utterance(self.text, self.language, self.said[:first] + said + self.said[last:], starts, ends)

    def part(self, first: int, last: int) -> "Utterance":
        return Utterance(
            self.text, self.language, self.said[first:last], self.starts[first:last], self.ends[first:last]
        )

    def aligned_to(self, other: "Utterance") -> "Utterance | None":
        """These units at the other's offsets, if they are another hearing of it that changes none of its numbers."""
        if not len(self) or alters_number(other.said, self.said):
            return None
        places = [
            min(step.dest_start + at * (step.tag != "delete"), len(other) - 1)
            for step in Levenshtein.opcodes(self.syllables, other.syllables)
            for at in range(step.src_end - step.src_start)
        ]
        starts, ends = (tuple(own[place] for place in places) for own in (other.starts, other.ends))
        return Utterance(other.text, self.language, self.said, starts, ends)

    def offsets(self, first: int, last: int) -> tuple[int, int]:
        return self.starts[first], self.ends[last - 1]

    def written(self, first: int, last: int) -> str:
        return self.text[slice(*self.offsets(first, last))]

    def units_in(self, start: int, end: int) -> range:
        return range(int(np.searchsorted(self.ends, start, "right")), int(np.searchsorted(self.starts, end)))

    @cached_property
    def sounds(self) -> CharacterSounds:
        return get_character_sounds(self.language)

    @cached_property
    def points(self) -> np.ndarray:
        self.sounds.learn(points := code_points(self.said))
        return points

    @cached_property
    def syllables(self) -> list[str]:
        numbers = self.sounds.readings[self.points, 0].tolist()
        return [self.sounds.syllables[number] or unit for number, unit in zip(numbers, self.said, strict=True)]

    @cached_property
    def words(self) -> list[str]:
        """The word that each unit is part of."""
        return WordPaths(self.said, get_word_list(self.language)).words

    @cached_property
    def pauses(self) -> list[int]:
        """The units before which a punctuation mark stands."""
        gaps = (self.text[end:start] for end, start in zip(self.ends, self.starts[1:], strict=False))
        return [at for at, gap in enumerate(gaps, 1) if re.search("[,，。;；!！?？、\n]", gap)]

    @cached_property
    def clause_starts(self) -> list[int]:
        """The units at which a pause or a word such as 然后 shows that another command may start."""
        return sorted({*self.pauses, *(found.start() for found in _CONNECTOR.finditer(self.said))} - {0})

    @cached_property
    def joints(self) -> list[int]:
        """The units at which a word such as 然后 starts. It says more than a pause, which may fall anywhere."""
        words = [found.start() for found in _CONNECTOR.finditer(self.said) if len(found[0]) > 1]
        return words + [at for at in self.pauses if self.said[at] == "再"]

    @cached_property
    def is_filler(self) -> np.ndarray:
        return self._marked(_FILLER.finditer(self.said))

    @cached_property
    def is_courtesy(self) -> np.ndarray:
        """Fillers that are no part of free text beside them, as 了 may be."""
        closing = _CLOSING.search(self.said, max(len(self) - 16, 0))
        return self._marked(iter([_OPENING.match(self.said), closing, *_ASIDE.finditer(self.said)]))

    def places_of(self, words: Sequence[str]) -> np.ndarray:
        return self._marked(found for word in words for found in re.finditer(re.escape(word), self.said))

    @property
    def is_conditional(self) -> bool:
        return bool(re.search(_CONDITION, self.said))

    def turns(self) -> list[range]:
        """The words that make it a question about a state, or a change by some amount and not to it."""
        return [range(*found.span()) for pattern in (_ASKS_STATE, _CHANGE) for found in pattern.finditer(self.said)]

    def without_connector(self) -> "Utterance":
        found = _CONNECTOR.match(self.said)
        return self.part(found.end(), len(self)) if found and found.end() < len(self) else self

    def refusals(self) -> list[range]:
        """The words that make a request negated, conditional, a report or a question about the past."""
        found = [range(*each.span()) for each in _REFUSAL.finditer(self.said) if not each[1]]
        harmless = self._marked(each for each in _REFUSAL.finditer(self.said) if each[1]) | self.is_filler
        for at in range(len(self)):
            misheard = _MISHEARD_REFUSAL.match(" ".join(self.syllables[at : at + 2]))
            is_remembering = "wang" in self.syllables[at + 1 : at + 3]
            if misheard and not harmless[at] and not is_remembering and not any(at in each for each in found[-3:]):
                found.append(range(at, at + len(misheard[0].split())))
        return found

    def _marked(self, matches: Iterator[re.Match[str] | None]) -> np.ndarray:
        marked = np.zeros(len(self), bool)
        for found in filter(None, matches):
            marked[found.start() : found.end()] = True
        return marked


@lru_cache(maxsize=20_000)
def said_form(text: str) -> str:
    return "".join(unit for unit, _, _ in _units(text))


def _units(text: str) -> Iterator[tuple[str, int, int]]:
    spoken = SPOKEN(text)
    for unit, start, end in zip(spoken.text, spoken.starts.tolist(), spoken.ends.tolist(), strict=True):
        is_before_digit = text[end : end + 1].isdigit()
        if unit in "-−" and is_before_digit and not re.match("[0-9A-Za-z]", text[max(start - 1, 0) : start]):
            yield "负", start, end
        elif unit == "." and is_before_digit:
            yield "点", start, end
        elif unit in _SYMBOLS or unit.isalnum():
            yield _SYMBOLS.get(unit) or unicodedata.normalize("NFKC", unit).lower()[0], start, end
