// The keys and the buttons. Each changes the state or the place, and then has the screen drawn again.

// The line whose editor is open, and the name of the step that holds what is typed there.
let editing = null;

// Any action first closes the editor. It waits while the editor holds a text that the file cannot take.
async function act(action) {
  let pending;
  byId("notice").textContent = "";
  try {
    if (closeEditor()) pending = action();
    draw();
    await pending;
  } catch (error) {
    byId("notice").textContent = error.message;
    draw();
  }
}

function goTo(line, edit = null) {
  place.line = line;
  place.edit = edit;
  if (!listedLines.includes(line)) {
    place.order = "place";
    arrange();
  }
  draw();
  showPlace();
}

// Where the reviewer has scrolled away from the place, the first line on the screen takes over.
function lineInSight() {
  const isOnScreen = section => section.getBoundingClientRect().bottom > 0 && section.getBoundingClientRect().top < innerHeight;
  const here = sectionOf(place.line);
  const section = here && isOnScreen(here) ? here : [...byId("lines").children].find(isOnScreen);
  return section ? Number(section.dataset.line) : place.line;
}

function moveToEdit(direction, line = lineInSight()) {
  const position = listedLines.indexOf(line);
  const own = editsStartingIn(line);
  const current = own.indexOf(place.edit);
  const earlier = [...listedLines.slice(0, position).flatMap(editsStartingIn), ...own.slice(0, Math.max(current, 0))];
  const later = [...own.slice(current + 1), ...listedLines.slice(position + 1).flatMap(editsStartingIn)];
  const edit = (direction > 0 ? later[0] : earlier.at(-1)) ?? own[current];
  if (edit !== undefined) goTo(edits[edit].line, edit);
}

function turnPage(direction) {
  place.line = listedLines[firstOnPage() + direction * LINES_ON_A_PAGE];
  place.edit = null;
  scrollTo(0, 0);
}

// A step of one line, or of an edit that spans two, is shown. A step of the whole document leaves the place alone.
function undoOrRedo(from, to) {
  const changed = stepBetween(from, to);
  if (!changed.length || changed.length > 2) return;
  const line = changed.includes(place.line) ? place.line : changed[0];
  goTo(line, line === place.line ? place.edit : null);
}

const undo = () => undoOrRedo("undo", "redo");
const redo = () => undoOrRedo("redo", "undo");

// An alternative that was picked, and an edit that was typed over, are the reviewer's own and stay.
function accept(indices) {
  const outcome = outcomes();
  choose(indices.filter(edit => outcome[edit] === REJECTED).map(edit => [edit, 0]));
}

function rejectAll() {
  choose(outcomes().flatMap((outcome, edit) => (outcome === TYPED_OVER ? [] : [[edit, REJECTED]])));
}

function startAgain() {
  decide(Object.fromEntries(slotsOf(state.filled).map(line => [line, {}])));
}

function pickNext(edit, direction) {
  const count = edits[edit].choices.length;
  const outcome = outcomes()[edit];
  choose([[edit, outcome < 0 ? 0 : (outcome + direction + count) % count]]);
  goTo(edits[edit].line, edit);
}

function openEditor(line, text = currentText(line)) {
  if (line !== place.line) place.edit = null;
  place.line = line;
  const editor = fromTemplate("editor");
  const box = editor.querySelector("textarea");
  editing = { line, editor, box, stepName: `${Date.now()} ${Math.random()}` };
  box.value = text;
  box.oninput = readEditor;
  box.addEventListener("compositionend", readEditor);
  sectionOf(line).querySelector(".text").after(editor);
  box.focus();
}

// Each keystroke goes straight into the state, so the editor holds nothing that a reload or a choice could lose.
function readEditor(event) {
  if (!editing || event?.isComposing) return;
  let problem = "";
  try {
    typeInto(editing.line, editing.box.value, editing.stepName);
  } catch (error) {
    problem = error.message;
  }
  place.draft = problem ? editing.box.value : null;
  editing.editor.querySelector("[role=alert]").textContent = problem;
  draw();
}

// Returns whether the editor is now closed.
function closeEditor() {
  if (!editing) return true;
  if (place.draft !== null) {
    editing.box.focus();
    return false;
  }
  editing.editor.remove();
  editing = null;
  return true;
}

function cancelTyping() {
  retract(editing.stepName);
  place.draft = null;
  act(showPlace);
}

function keysInEditor(withControl) {
  if (withControl) return { s: () => act(saveFile) };
  return { enter: () => act(showPlace), escape: cancelTyping };
}

function keysOnPage({ target, shiftKey }, withControl) {
  const section = target.closest("[data-line]");
  const group = target.closest("fieldset");
  const edit = Number(group?.dataset.edit);
  const undoOrRedoKey = shiftKey ? redo : undo;
  if (withControl) return { s: saveFile, z: undoOrRedoKey };
  const everywhere = {
    j: () => moveToEdit(1),
    k: () => moveToEdit(-1),
    e: () => listedLines.length && openEditor(section ? Number(section.dataset.line) : lineInSight()),
    u: undoOrRedoKey,
    s: saveFile,
  };
  if (!group) return everywhere;
  return {
    ...everywhere,
    a: () => {
      accept([edit]);
      moveToEdit(1, edits[edit].line);
    },
    r: () => {
      choose([[edit, REJECTED]]);
      moveToEdit(1, edits[edit].line);
    },
    arrowdown: everywhere.j,
    arrowup: everywhere.k,
    arrowright: () => pickNext(edit, 1),
    arrowleft: () => pickNext(edit, -1),
  };
}

function onKey(event) {
  const key = event.key.toLowerCase();
  const withControl = event.ctrlKey || event.metaKey;
  const isInEditor = event.target.localName === "textarea";
  // While a pinyin keyboard is composing, Enter and Escape are its own.
  if (event.altKey || event.isComposing || (event.target.localName === "select" && !withControl)) return;
  const keys = isInEditor ? keysInEditor(withControl) : keysOnPage(event, withControl);
  if (!Object.hasOwn(keys, key)) return;
  event.preventDefault();
  if (isInEditor) keys[key]();
  else act(keys[key]);
}

function onClickInLines({ target }) {
  const line = Number(target.closest("[data-line]")?.dataset.line);
  if (target.closest(".type") || (target.closest(".text") && getSelection().isCollapsed)) act(() => openEditor(line));
  else if (target.closest(".restore")) act(() => decide({ [line]: chosenIn(line) }));
  else if (target.closest(".done")) act(showPlace);
  else if (target.closest(".cancel")) cancelTyping();
}

function placeAt(radio) {
  place.edit = Number(radio.name);
  place.line = edits[place.edit].line;
}

function onChoice({ target }) {
  if (target.type !== "radio") return;
  act(() => {
    placeAt(target);
    choose([[Number(target.name), Number(target.value)]]);
  });
}

function onFocusInLines({ target }) {
  if (target.type !== "radio" || editing) return;
  placeAt(target);
  draw();
}

function onOrder({ target }) {
  const order = target.value;
  act(() => {
    place.order = order;
    arrange();
    if (order === "score") Object.assign(place, { line: listedLines[0] ?? 0, edit: null });
  });
  target.value = place.order;
}

function onOtherTab({ key }) {
  if (key !== STORE) return;
  const shown = editing && currentText(editing.line);
  state = recall(STORE) ?? state;
  if (editing && place.draft === null && shown !== currentText(editing.line)) editing.box.value = currentText(editing.line);
  draw();
}

const BUTTONS = {
  "accept-all": () => accept([...edits.keys()]),
  "reject-all": rejectAll,
  "start-again": startAgain,
  undo,
  redo,
  earlier: () => turnPage(-1),
  later: () => turnPage(1),
  save: saveFile,
  "save-keep": saveKeepList,
};
for (const [id, action] of Object.entries(BUTTONS)) byId(id).onclick = () => act(action);
byId("lines").onclick = onClickInLines;
byId("lines").onchange = onChoice;
byId("lines").addEventListener("focusin", onFocusInLines);
byId("order").onchange = onOrder;
document.onkeydown = onKey;
onstorage = onOtherTab;

byId("name").textContent = content.name;
document.title = `${content.name} · tongyin review`;
if (!edits.length) byId("intro").textContent = "No edits were found. Click a line to correct it yourself. Nothing leaves this page.";
arrange();
draw();
if (!byId("start-again").disabled) byId("intro").append(" ", tagged("b", "Your earlier work on this document is shown."));
if (place.line > 0 || place.edit !== null) showPlace();
if (place.draft !== null) {
  openEditor(place.line, place.draft);
  readEditor();
}
