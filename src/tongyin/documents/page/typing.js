// From a text that the reviewer typed to the filling of its line.

const MOST_DIFFERENCES = 1000;
const NEARBY_CHARACTERS = 3;
const CONTROL_CHARACTER = /[\0-\x1f\x7f-\x9f\u2028\u2029]/;

// Returns the stretches in which two lists of characters differ, by Myers's algorithm. Each has offsets into the old
// list, and the characters that stand there now.
function differences(old, now) {
  // rounds[d] maps each diagonal to the furthest offset into `old` that d deletions and insertions can reach.
  const rounds = [];
  const isInsertion = (last, diagonal) => (last.get(diagonal - 1) ?? -1) < (last.get(diagonal + 1) ?? -1);
  const goal = old.length - now.length;
  while (!(rounds.at(-1)?.get(goal) >= old.length)) {
    if (rounds.length > MOST_DIFFERENCES) return [{ start: 0, end: old.length, characters: now }];
    const last = rounds.at(-1) ?? new Map([[1, 0]]);
    const round = new Map();
    for (let diagonal = -rounds.length; diagonal <= rounds.length; diagonal += 2) {
      let at = isInsertion(last, diagonal) ? last.get(diagonal + 1) : last.get(diagonal - 1) + 1;
      while (at < old.length && old[at] === now[at - diagonal]) at++;
      round.set(diagonal, at);
    }
    rounds.push(round);
  }

  const found = [];
  let diagonal = goal;
  for (const last of rounds.slice(0, -1).reverse()) {
    const inserts = isInsertion(last, diagonal);
    diagonal += inserts ? 1 : -1;
    const start = last.get(diagonal);
    const end = inserts ? start : start + 1;
    if (found[0]?.start !== end) found.unshift({ start, end, characters: [] });
    found[0].start = start;
    if (inserts) found[0].characters.unshift(now[start - diagonal]);
  }
  return found;
}

// Where other fields count a line's characters, each typed one takes the place of the one at its own offset.
function differencesInPlace(old, now) {
  return now.flatMap((character, at) => (character === old[at] ? [] : [{ start: at, end: at + 1, characters: [character] }]));
}

// Returns the filling that spells `text`. What the reviewer typed to match a choice, or to undo one, is that choice.
function typedFilling(line, text) {
  const typed = [...text];
  if (lines[line].keepsLength && typed.length !== charactersOf(line).length) {
    throw new Error("Other fields point into this text, so its length must stay.");
  }
  const differ = lines[line].keepsLength ? differencesInPlace : differences;
  const compare = filling => {
    const spelt = spell(line, filling);
    const changes = differ(spelt.map(each => each.character), typed);
    const cost = changes.reduce((sum, each) => sum + Math.max(each.end - each.start, each.characters.length), 0);
    return { filling, spelt, changes, cost };
  };

  const rejections = regionsIn(line).map(region => fillingOf(region, REJECTED));
  let best = compare(Object.assign({}, ...rejections, chosenIn(line)));
  for (const region of regionsIn(line).filter(each => isNearChange(each, best))) {
    for (const option of optionsOf(region.edit)) {
      const other = compare({ ...best.filling, ...fillingOf(region, option) });
      if (other.cost < best.cost) best = other;
    }
  }

  const written = best.changes.flatMap(change => change.characters).join("");
  if (CONTROL_CHARACTER.test(written) || !written.isWellFormed()) throw new Error("A tab or a line break cannot be added.");
  return withChanges(line, best);
}

function isNearChange(region, { spelt, changes }) {
  return changes.some(({ start, end }) => {
    const first = spelt[start - NEARBY_CHARACTERS]?.slot ?? 0;
    const last = spelt[end + NEARBY_CHARACTERS]?.slot ?? Infinity;
    return first <= region.slots.at(-1) && region.slots[0] <= last;
  });
}

function withChanges(line, { filling, spelt, changes }) {
  const parts = spelt.map(each => each.character);
  const changed = {};  // each slot that changes, with any text that is inserted at its start
  const replace = (at, text) => {
    parts[at] = text;
    changed[spelt[at].slot] ??= "";
  };
  for (const { start, end, characters } of changes) {
    // Each old character takes one of the new ones, and the last takes the rest.
    for (let at = start; at < end; at++) {
      replace(at, characters.slice(at - start, at + 1 < end ? at - start + 1 : undefined).join(""));
    }
    if (start < end) continue;
    const slot = slotForInsertion(line, spelt[start - 1]?.slot, spelt[start]?.slot);
    if (slot === spelt[start - 1]?.slot) replace(start - 1, parts[start - 1] + characters.join(""));
    else changed[slot] = characters.join("");
  }
  spelt.forEach(({ slot }, at) => {
    if (slot in changed) changed[slot] += parts[at];
  });
  return { ...filling, ...changed };
}

// An insertion joins the neighbour that more copies of the text share, and keeps out of an edit's slots if it can.
function slotForInsertion(line, previous = 0, next = SIDES * charactersOf(line).length - 1) {
  if (previous === next) return previous;
  const merit = slot => {
    const copies = placesOf(line)[offsetOf(slot)].length;
    const isFree = !regionsIn(line).some(region => region.slots.includes(slot));
    return 2 * copies + (isFree ? 1 : 0);
  };
  const gaps = range(previous, next).filter(slot => sideOf(slot) !== INSTEAD);
  return gaps.reduce((best, slot) => (merit(slot) > merit(best) ? slot : best));
}

// Markdown's marks of emphasis. Code and escapes match too, so that the marks within them are passed over.
const EMPHASES = ["***", "**", "*", "~~", "__", "_"].map(mark => {
  const sign = `[${mark[0]}]`;
  const run = `(?<!${sign})${sign}{${mark.length}}(?!${sign})`;
  const pair = `${run}(?<inside>\\S(?:.*?[^\\s\\\\])??)${run}`;
  const bounded = mark[0] === "_" ? `(?<![\\p{L}\\p{N}])${pair}(?![\\p{L}\\p{N}])` : pair;
  return { mark, pattern: new RegExp(`(\`+).*?\\1|\\\\.|${bounded}`, "gu") };
});

// Returns the typed Markdown with each emphasis of the old text still valid, or gone if it was emptied.
function withValidEmphasis(oldText, typedText) {
  const old = [...oldText];
  let typed = [...typedText];
  for (const { mark, pattern } of EMPHASES) {
    for (const pair of oldText.matchAll(pattern)) {
      if (pair.groups.inside === undefined) continue;
      const changes = differences(old, typed);
      const oldStart = [...oldText.slice(0, pair.index)].length;
      const oldEnd = oldStart + [...pair[0]].length;
      const opening = offsetAfter(changes, oldStart, mark.length);
      const closing = offsetAfter(changes, oldEnd - mark.length, mark.length);
      if (opening === null || closing === null) continue;
      const before = typed.slice(0, opening).join("");
      const inside = typed.slice(opening + mark.length, closing).join("");
      const after = typed.slice(closing + mark.length).join("");
      const isUntouched = inside === pair.groups.inside && typed[opening - 1] === old[oldStart - 1] && typed[closing + mark.length] === old[oldEnd];
      if (!isUntouched) typed = [...emphasised(before, inside, after, mark)];
    }
  }
  return typed.join("");
}

// Returns where some characters stand after the changes, or null if they were changed themselves.
function offsetAfter(changes, offset, length) {
  if (changes.some(({ start, end }) => start < offset + length && offset < end)) return null;
  const earlier = changes.filter(({ end }) => end <= offset);
  return earlier.reduce((at, { start, end, characters }) => at + characters.length - (end - start), offset);
}

// A mark does not count with a space on its inner side, or with punctuation there and a letter on its outer side.
function emphasised(before, inside, after, mark) {
  const movable = "(?![*_~`\\[\\]()<>\\\\])[\\p{P}\\p{S}\\s]";
  const leading = /[\p{L}\p{N}]$/u.test(before) ? new RegExp(`^(?:${movable})*`, "u") : /^\s*/;
  const trailing = /^[\p{L}\p{N}]/u.test(after) ? new RegExp(`(?:${movable})*$`, "u") : /\s*$/;
  const [start] = inside.match(leading);
  const [end] = inside.slice(start.length).match(trailing);
  const core = inside.slice(start.length, inside.length - end.length);
  return before + start + (core && mark + core + mark) + end + after;
}

// Puts a typed text into the state, as the step of this name. It throws a message if the file cannot take the text.
function typeInto(line, value, stepName) {
  retract(stepName);
  const old = currentText(line);
  // A text box writes every line break as \n.
  const endings = old.match(/\r\n?|\n/g) ?? [];
  let text = value.replaceAll("\n", () => endings.shift() ?? "\n");
  if (text === old) return;
  if (lines[line].markdown === "prose") text = withValidEmphasis(old, text);
  decide({ [line]: typedFilling(line, text) }, stepName);
}
