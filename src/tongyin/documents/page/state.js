// The page's one state, from which the screen, the footer, the file and the keep-list all follow.
//
// `state.filled` has the slots that the reviewer has filled in each line, by choosing or by typing. It names no edit,
// so it still holds after another run on the same document. The browser keeps it, and shares it between tabs.

const STEPS_KEPT = 200;
const STORE = `tongyin-review-${content.key}`;

// Chromium gives a file an empty storage that keeps nothing, if the page asks before the browser has registered it.
// A question about locks is answered only after that.
await navigator.locks?.query().catch(() => {});

// Each step of `undo` and `redo` has the lines that it puts back.
let state = recall(STORE) ?? { filled: {}, undo: [], redo: [] };
let isKept = true;

function recall(key) {
  try {
    return JSON.parse(localStorage.getItem(key));
  } catch {
    return null;  // The browser's storage is turned off.
  }
}

function remember(key, value) {
  try {
    localStorage.setItem(key, JSON.stringify(value));
  } catch {
    isKept = false;
  }
}

// Returns the slots of a line that differ from the original. An edit that the reviewer has not touched is accepted.
function currentFilling(line, filled = state.filled[line] ?? {}) {
  const filling = {};
  for (const region of regionsIn(line)) {
    if (!region.slots.some(slot => slot in filled)) Object.assign(filling, fillingOf(region, 0));
  }
  Object.assign(filling, filled);
  return Object.fromEntries(Object.entries(filling).filter(([slot, text]) => text !== originalIn(line, Number(slot))));
}

const currentText = line => textOf(line, currentFilling(line));

// Returns what has become of every edit: the index of a choice, REJECTED or TYPED_OVER.
function outcomes() {
  const fillings = new Map([...regionsByLine.keys()].map(line => [line, currentFilling(line)]));
  return edits.map((edit, index) => {
    const isMade = option => edit.regions.every(region => holds(fillings.get(region.line), region, option));
    return optionsOf(index).find(isMade) ?? TYPED_OVER;
  });
}

// Returns the part of a line's filling that the choices explain, which is the line without the reviewer's typing.
function chosenIn(line) {
  const filling = currentFilling(line);
  const chosen = {};
  for (const region of regionsIn(line)) {
    const option = optionIn(filling, region);
    if (option !== undefined) Object.assign(chosen, fillingOf(region, option));
  }
  return chosen;
}

function hasTyping(line) {
  if (!state.filled[line]) return false;
  const chosen = chosenIn(line);
  return slotsOf(currentFilling(line)).some(slot => !(slot in chosen));
}

// Puts these lines into the state, and returns the step that would put the old ones back.
function exchange(step) {
  const filled = {};
  for (const [line, slots] of Object.entries(step.filled)) {
    filled[line] = state.filled[line] ?? {};
    if (slotsOf(slots).length) state.filled[line] = slots;
    else delete state.filled[line];
  }
  return { name: step.name, filled };
}

// Makes one step. It throws a message for the reviewer, and changes nothing, if the file cannot take one of the lines.
function decide(filledByLine, name) {
  const filled = {};
  for (const line of slotsOf(filledByLine)) {
    const filling = currentFilling(line, filledByLine[line]);
    if (JSON.stringify(filling) === JSON.stringify(currentFilling(line))) continue;
    splicesOf(line, filling);  // This is what throws.
    filled[line] = filledByLine[line];
  }
  if (!Object.keys(filled).length) return;
  state.undo = [...state.undo.slice(1 - STEPS_KEPT), exchange({ name, filled })];
  state.redo = [];
  remember(STORE, state);
}

// Gives each of these edits an option, in one step. `options` holds pairs of an edit and its option.
function choose(options) {
  const filled = {};
  for (const [edit, option] of options) {
    for (const region of edits[edit].regions) {
      filled[region.line] ??= { ...state.filled[region.line] };
      Object.assign(filled[region.line], fillingOf(region, option));
    }
  }
  decide(filled);
}

// Undoes or redoes a step, and returns the lines that it changed.
function stepBetween(from, to) {
  const step = state[from].pop();
  if (!step) return [];
  state[to].push(exchange(step));
  remember(STORE, state);
  return slotsOf(step.filled);
}

// Takes back the last step without a trace, if it has this name. So all the keystrokes in one editor are one step.
function retract(name) {
  if (state.undo.at(-1)?.name !== name) return;
  exchange(state.undo.pop());
  remember(STORE, state);
}
