// What the reviewer has decided. The browser keeps it over a reload, and shares it between tabs, if it allows that.

const { name, zipped, parts, kept, lines, edits, spellings, encoding, formula, key } = JSON.parse(document.getElementById("content").textContent);
const REJECTED = -1, STEPS_KEPT = 200, STORE = `tongyin-${key}`;
const editsOfLine = new Map();
edits.forEach((edit, index) => {
  for (const line of new Set(edit.choices.flatMap(choice => Object.keys(choice.lines).map(Number)))) {
    editsOfLine.set(line, [...editsOfLine.get(line) ?? [], index]);
  }
});

// `values` has an entry for each decision, and each step of `undo` and `redo` has the values that it puts back.
let state = { values: {}, undo: [], redo: [], current: null };
recall();

const pickOf = edit => state.values[`pick ${edit}`] ?? 0;
const choiceOf = edit => state.values[`rejected ${edit}`] ? REJECTED : pickOf(edit);
const typedIn = line => state.values[`line ${line}`] ?? undefined;

function recall() {
  try { state = JSON.parse(localStorage.getItem(STORE)) ?? state; } catch { /* storage is off */ }
}

function remember() {
  try { localStorage.setItem(STORE, JSON.stringify(state)); } catch { /* storage is off or full */ }
}

function exchange(values) {
  const before = Object.fromEntries(Object.keys(values).map(each => [each, state.values[each] ?? null]));
  Object.assign(state.values, values);
  return before;
}

// A value of null is the default.
function decide(values) {
  const changed = Object.entries(values).filter(([each, value]) => (state.values[each] ?? null) !== value);
  if (changed.length) {
    state.undo = [...state.undo.slice(1 - STEPS_KEPT), exchange(Object.fromEntries(changed))];
    state.redo = [];
  }
  remember();
}

function stepBetween(from, to) {
  if (state[from].length) state[to].push(exchange(state[from].pop()));
  remember();
}
