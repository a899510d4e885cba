// The pieces that answers are built from.

const ROWS_SHOWN = 5;

const $ = id => document.getElementById(id);
const percent = share => `${Math.round(100 * share)}%`;

// Strings go in through append(), which never reads them as markup.
function make(tag, className, ...children) {
  const element = Object.assign(document.createElement(tag), className ? {className} : {});
  element.append(...children);
  return element;
}

const note = text => make("small", "", text);
const heading = text => make("h3", "", text);
const chinese = pieces => Object.assign(make("div", "text", ...pieces), {lang: "zh"});

function scoreRow(names, score, chosen = true) {
  const bar = make("span", "bar");
  bar.style.setProperty("--share", percent(score));
  return make("div", chosen ? "score chosen" : "score", make("span", "", ...names), bar, make("span", "", percent(score)));
}

// Offsets count code points, as spreading a string does.
function withSpans(text, spans, show) {
  const characters = [...text], pieces = [];
  let done = 0;
  for (const span of spans) {
    if (span.start < done || span.start === span.end) continue;  // it is shown already, or came from an earlier turn
    pieces.push(characters.slice(done, span.start).join(""), show(span));
    done = span.end;
  }
  return chinese([...pieces, characters.slice(done).join("")]);
}

// Texts of unlike lengths cannot be compared place by place, so nothing is marked in them.
function withChanges(before, after, tag) {
  const old = [...before], now = [...after];
  const mark = (character, at) => character === old[at] ? character : make(tag, "", character);
  return chinese(old.length === now.length ? now.map(mark) : [after]);
}

// The first few, and the rest behind a fold.
function folded(rows) {
  if (rows.length <= ROWS_SHOWN + 1) return rows;
  const rest = make("details", "", make("summary", "", `${rows.length - ROWS_SHOWN} more`), ...rows.slice(ROWS_SHOWN));
  return [...rows.slice(0, ROWS_SHOWN), rest];
}

function copyButton(source) {
  const button = make("button", "copy", "Copy");
  button.addEventListener("click", async () => {
    if (button.ariaDisabled) return;
    let copied = true;
    try {
      await navigator.clipboard.writeText(source.textContent);
    } catch {
      // A page that comes over plain HTTP from another machine has no navigator.clipboard.
      getSelection().selectAllChildren(source);
      copied = document.execCommand("copy");
    }
    button.textContent = copied ? "Copied" : "Selected";
    setTimeout(() => { button.textContent = "Copy"; }, 2000);
  });
  return button;
}
