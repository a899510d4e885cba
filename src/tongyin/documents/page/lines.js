// The document as the command wrote it into the page. Nothing here changes while the page is open.
//
// Each character of a line has three slots: before it, in place of it, and after it. A "filling" is an object that
// maps slots to what is written in them, and so it spells one version of its line.

const content = JSON.parse(document.getElementById("content").textContent);
const { lines, edits } = content;

const BEFORE = 0;
const INSTEAD = 1;
const AFTER = 2;
const SIDES = 3;

// What a reviewer has made of an edit is the index of a choice, or one of these.
const REJECTED = -1;
const TYPED_OVER = -2;

const offsetOf = slot => Math.floor(slot / SIDES);
const sideOf = slot => slot % SIDES;
const startOf = slot => offsetOf(slot) + (sideOf(slot) === AFTER ? 1 : 0);
const endOf = slot => offsetOf(slot) + (sideOf(slot) === BEFORE ? 0 : 1);
const range = (first, last) => Array.from({ length: last - first + 1 }, (_, step) => first + step);
const slotsOf = filling => Object.keys(filling).map(Number);  // Whole numbers as keys come in order.

const charactersOf = line => (lines[line].characters ??= [...lines[line].text]);
const originalIn = (line, slot) => (sideOf(slot) === INSTEAD ? charactersOf(line)[offsetOf(slot)] : "");
const textIn = (line, filling, slot) => filling[slot] ?? originalIn(line, slot);

// An edit has a region in each line that it touches: the slots that any of its choices fills, and those between.
const regionsByLine = new Map();
const regionsIn = line => regionsByLine.get(line) ?? [];

edits.forEach((edit, index) => {
  const filled = edit.choices.flatMap(choice => choice.slots);
  edit.regions = [...new Set(filled.map(([line]) => line))].map(line => {
    const slots = filled.filter(([other]) => other === line).map(([, slot]) => slot);
    return { edit: index, line, slots: range(Math.min(...slots), Math.max(...slots)) };
  });
  edit.line = edit.regions[0].line;
  for (const region of edit.regions) {
    if (!regionsByLine.has(region.line)) regionsByLine.set(region.line, []);
    regionsByLine.get(region.line).push(region);
  }
});

const optionsOf = edit => [REJECTED, ...edits[edit].choices.keys()];

// Returns every slot of a region as a choice, or the rejection, fills it.
function fillingOf(region, option) {
  const filling = Object.fromEntries(region.slots.map(slot => [slot, originalIn(region.line, slot)]));
  for (const [line, slot, text] of edits[region.edit].choices[option]?.slots ?? []) {
    if (line === region.line) filling[slot] = text;
  }
  return filling;
}

function holds(filling, region, option) {
  const wanted = fillingOf(region, option);
  return region.slots.every(slot => textIn(region.line, filling, slot) === wanted[slot]);
}

// Returns the option that a filling has in a region, or undefined if it has something else there.
const optionIn = (filling, region) => optionsOf(region.edit).find(option => holds(filling, region, option));

// Returns each character that a filling spells, with the slot that it stands in.
function spell(line, filling) {
  const spelt = [];
  for (let slot = 0; slot < SIDES * charactersOf(line).length; slot++) {
    for (const character of textIn(line, filling, slot)) spelt.push({ character, slot });
  }
  return spelt;
}

const textOf = (line, filling) => spell(line, filling).map(each => each.character).join("");

// Returns, for each character of a line, the bytes of each of its copies in the file. Markup has none.
function placesOf(line) {
  lines[line].places ??= lines[line].runs.flatMap(([length, ...copies]) => {
    const places = Array.from({ length }, () => []);
    for (const [first, spelling, widths] of copies) {
      let start = first;
      places.forEach((own, at) => {
        const end = start + parseInt(widths[at], 36);
        own.push({ start, end, spelling: content.spellings[spelling] });
        start = end;
      });
    }
    return places;
  });
  return lines[line].places;
}
