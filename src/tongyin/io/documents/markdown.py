"""The prose of Markdown: paragraphs, headings, list items and table cells, less links, code, maths and HTML."""

import html
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import chain, islice, pairwise

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.token import Token

from tongyin.io.documents.prose import Line, Place, Prose, Run, Splice, runs_between

LINES_AT_ONCE = 2000
LONGEST_CONTEXT = 20
DEEPEST_NESTING = 200  # a level of a list takes two
LONGEST_MATHS = 200  # lines

_FRONT_MATTER_ENDS = {"---": ("---", "..."), "+++": ("+++",)}
_BRACKETS = r"\[(?:\\.|[^\[\]\\]|\[[^\[\]]*+\])*+\]"
# markdown-it gives no offsets within a line. This also covers what editors add to CommonMark, and errs towards markup.
_MARKS = re.compile(
    rf"""
    \\\(.{{0,500}}?\\\) | \\\[.{{0,2000}}?\\\]
    | \\(?P<escaped>[!-/:-@\[-`{{-~])
    | (?P<ticks>`++)(?P<code>.*?)(?<!`)(?P=ticks)(?!`) | `++
    | ^\[(?!\^)[^\[\]]++\]:\s*+(?:<[^<>\n]*+>|\S++)(?:\s++["'(][^\n]*+)?$
    | !?(?P<label>{_BRACKETS})(?:\((?:\\.|"[^"\n]*+"|[^()\\]|\([^()]*+\))*+\)|\[[^\[\]]*+\])?
    | <!--.*?(?:-->|\Z)
    | <(?P<element>code|kbd|samp|var|tt|a|rt|script|style)\b.*?(?:</(?P=element)>|\Z)
    | </?[A-Za-z][A-Za-z0-9:-]*+
      (?:\s++[A-Za-z_:@][A-Za-z0-9_.:-]*+(?:\s*+=\s*+(?:"[^"<]*+"|'[^'<]*+'|[^\s<>]++))?)*+\s*+/?>
    | <[A-Za-z][A-Za-z0-9+._-]*+[:@][^\s<>]*+>
    | \$\$.*?(?:\$\$|\Z) | (?P<maths>\$(?!\s)[^$\n]++(?<!\s)\$(?!\d))
    | \{{[{{%\#:.][^{{}}]*+\}}++
    | (?P<entity>&\#?\w{{1,32}};)
    | [*_~]++ | (?P<kept>\|) | ==
    """,
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)
_EMPHASIS_MARK = re.compile("[*_~]")
_SYNTAX = re.compile(r"[\\`*_\[\]<>|&#~$]")


def markdown_prose(lines: Iterable[Line]) -> Iterator[Prose]:
    parser = MarkdownIt("commonmark", {"maxNesting": DEEPEST_NESTING}).enable("table").disable(["inline", "reference"])
    parser.block.ruler.before("fence", "maths", _maths_block, {"alt": ["paragraph", "blockquote", "list"]})
    rest = _body(iter(lines))
    held = list[Line]()
    while True:
        more = list(islice(rest, max(LINES_AT_ONCE, len(held))))
        held += more
        tokens = parser.parse("".join(f"{line.text}\n" for line in held))
        # The last block may go on in lines that are yet to be read, so it waits for them.
        complete = _last_block_start(tokens, len(held) - LONGEST_MATHS) if more else len(held)
        for before, token in pairwise(tokens):
            if token.map and token.map[0] < complete and before.type not in ("th_open", "td_open"):
                yield from _block_prose(token, held[token.map[0] : token.map[1]])
        if not more:
            return
        held = held[complete:]


def _maths_block(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Parse a block from a line that opens with $$ to the line that closes it, over blank lines too."""

    def text(line: int) -> str:
        return state.src[state.bMarks[line] + state.tShift[line] : state.eMarks[line]]

    if not text(start).startswith("$$") or text(start).count("$$") > 1:
        return False
    last = next((line for line in range(start + 1, min(end, start + LONGEST_MATHS)) if "$$" in text(line)), None)
    if last is None or not text(last).rstrip().endswith("$$"):
        return False
    if not silent:
        state.line = last + 1
        state.push("maths", "", 0).map = [start, state.line]
    return True


def _body(lines: Iterator[Line]) -> Iterator[Line]:
    """Return the lines that follow the front matter."""
    top = list(islice(lines, LINES_AT_ONCE))
    first = next((at for at, line in enumerate(top) if line.text.strip()), 0)
    ends = _FRONT_MATTER_ENDS.get(top[first].text.rstrip(), ()) if top else ()
    end = next((at for at in range(first + 1, len(top)) if top[at].text.rstrip() in ends), -1)
    return chain(top[end + 1 :], lines)


def _last_block_start(tokens: Sequence[Token], latest: int) -> int:
    """Return the line, up to `latest`, on which the last outermost block or item of a list starts."""
    for token in reversed(tokens):
        outermost_level = 1 if token.type == "list_item_open" else 0
        if token.map and token.level == outermost_level and token.map[0] <= latest:
            return token.map[0]
    return 0


def _block_prose(token: Token, lines: Sequence[Line]) -> Iterator[Prose]:
    if token.type == "tr_open":
        (line,) = lines
        for cell in re.finditer(r"(?:\\.|[^|\\])++", line.text):
            if cell[0].strip("> \t"):
                yield from _inline_prose([line._replace(start=line.start + cell.start(), text=cell[0])])
    elif token.type == "inline":
        # The parser has taken off the marks of quotes, lists and headings.
        contents = [content.strip() for content in token.content.split("\n")]
        filled = (line for line in lines if line.text.strip())
        pairs = zip(filled, filter(None, contents), strict=False)
        yield from _inline_prose([_narrowed(line, content) for line, content in pairs if content in line.text])


def _narrowed(line: Line, content: str) -> Line:
    return line._replace(start=line.start + line.text.rindex(content), text=content)


def _inline_prose(lines: Sequence[Line]) -> Iterator[Prose]:
    """Yield the prose of each line. A mark may run over several, so they are scanned together and parted again."""
    source = "\n".join(line.text for line in lines)
    runs: list[list[Run]] = [[] for _ in lines]
    index = 0
    line_start = 0

    def reach(offset: int) -> None:
        nonlocal index, line_start
        while offset > line_start + len(lines[index].text):
            line_start += len(lines[index].text) + 1
            index += 1

    for run in runs_between(_MARKS, source, 0, _escape, _read_mark):
        if not run.places:
            runs[index].append(run)
            continue
        for piece in re.finditer("[^\n]*+", run.text):
            offset = run.places[0].start + piece.start()
            reach(offset)
            if piece[0]:
                runs[index].append(Run(piece[0], (Place(lines[index].start + offset - line_start, _escape),)))
    for at, (line, own) in enumerate(zip(lines, runs, strict=True)):
        keeps_markup = partial(_keeps_emphasis, line) if _EMPHASIS_MARK.search(line.text) else None
        yield Prose(own, f"line {line.number}", continues=at > 0, keeps_markup=keeps_markup)


def _keeps_emphasis(line: Line, splices: Sequence[Splice]) -> bool:
    """Return whether the line's emphasis outlives the splices. It ends if it is emptied, or can end beside a comma."""
    return _markup_of(line.spliced(splices)) == _markup_of(line.text)


def _markup_of(text: str) -> list[str]:
    (inline,) = _inline_parser().parseInline(text)
    return [token.type for token in inline.children or () if token.type != "text"]


@cache
def _inline_parser() -> MarkdownIt:
    return MarkdownIt("commonmark").enable("strikethrough")


def _read_mark(mark: re.Match[str], _: int) -> Run:
    """Return what a reader sees of a mark, which is context for the words around it."""
    if mark["entity"]:
        return Run(html.unescape(mark["entity"]))
    shown = mark["escaped"] or mark["code"] or mark["maths"] or mark["kept"] or (mark["label"] or "").strip("[]")
    return Run(" ".join(shown[:LONGEST_CONTEXT].split()))


def _escape(text: str) -> str:
    return _SYNTAX.sub(r"\\\g<0>", text)
