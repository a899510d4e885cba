// The document on the page, and the keys and buttons that act on it.

const $ = id => document.getElementById(id);
const LINES_ON_A_PAGE = 300;
let shown = [], page = 0;

function filled(template, texts) {
  const element = $(template).content.firstElementChild.cloneNode(true);
  for (const [selector, text] of Object.entries(texts)) element.querySelector(selector).textContent = text;
  return element;
}

const tagged = (tag, text) => Object.assign(document.createElement(tag), { textContent: text });
const firstLineOf = edit => Number(Object.keys(edits[edit].choices[0].lines)[0]);
const isTypedOver = edit => Object.keys(edits[edit].choices[0].lines).every(line => typedIn(line) !== undefined);

// As [start, end, text], where a text of null marks what a rejected edit would have changed.
function changesIn(line) {
  if (typedIn(line) !== undefined) return differences([...lines[line].text], [...typedIn(line)]);
  const changes = (editsOfLine.get(line) ?? []).flatMap(edit => {
    const own = edits[edit].choices[Math.max(choiceOf(edit), 0)].lines[line]?.change;
    return own ? [[own[0], own[1], choiceOf(edit) === REJECTED ? null : own[2]]] : [];
  });
  return changes.sort((a, b) => a[0] - b[0] || a[1] - b[1]);
}

// Strings for what stays, and an element for each change.
function marked(line) {
  const characters = [...lines[line].text], pieces = [];
  let done = 0;
  for (const [start, end, text] of changesIn(line)) {
    const old = characters.slice(start, end).join("");
    pieces.push(characters.slice(done, start).join(""), ...text === null ? [tagged("mark", old)] : [tagged("del", old), tagged("ins", text)]);
    done = end;
  }
  return [...pieces, characters.slice(done).join("")];
}

const textOf = line => marked(line).map(piece => piece.localName === "del" ? "" : piece.textContent ?? piece).join("");

function choicesFor(index) {
  const edit = edits[index], element = filled("edit", { legend: `${lines[firstLineOf(index)].where}: ${edit.original || "a gap"}`, ".original": edit.original || "＋" });
  const option = (value, verb, text, note) => {
    const label = filled("choice", { ".verb": verb, b: text, small: note });
    Object.assign(label.firstElementChild, { name: index, value });
    return label;
  };
  const options = edit.choices.map(({ text, score }, at) => {
    const verb = at ? (text ? "" : "Delete") : (text ? "Accept" : "Accept deletion");
    return option(at, verb, text, edit.reason || (score < 0.005 ? "<1%" : `${Math.round(100 * score)}%`));
  });
  element.querySelector(".choices").append(...options, option(REJECTED, "Reject", "", ""));
  element.dataset.edit = index;
  return element;
}

function row(line) {
  const element = filled("line", { ".where": lines[line].where });
  element.dataset.line = line;
  element.querySelector(".type").ariaLabel = `Edit ${lines[line].where}`;
  element.append(...(editsOfLine.get(line) ?? []).filter(edit => firstLineOf(edit) === line).map(choicesFor));
  return element;
}

// In place, so that focus and an open editor stay where they are.
function refresh() {
  for (const element of $("lines").children) {
    const line = Number(element.dataset.line);
    element.querySelector(".text").replaceChildren(...marked(line));
    element.querySelector(".restore").hidden = typedIn(line) === undefined;
    for (const group of element.querySelectorAll("fieldset")) {
      group.hidden = isTypedOver(group.dataset.edit);
      group.querySelector(`input[value="${choiceOf(group.dataset.edit)}"]`).checked = true;
    }
  }
  const open = [...edits.keys()].filter(edit => !isTypedOver(edit)), rejected = open.filter(edit => choiceOf(edit) === REJECTED).length;
  const typed = Object.entries(state.values).filter(([each, value]) => each.startsWith("line") && value !== null).length;
  $("tally").textContent = `${open.length - rejected} accepted, ${rejected} rejected${typed ? `, ${typed} ${typed > 1 ? "lines" : "line"} typed` : ""}`;
  $("save-keep").disabled = !edits.some((_, edit) => choiceOf(edit) === REJECTED);
  $("undo").disabled = !state.undo.length;
  $("redo").disabled = !state.redo.length;
}

function turnTo(number) {
  if (!finishTyping()) return;
  page = number;
  const first = page * LINES_ON_A_PAGE, own = shown.slice(first, first + LINES_ON_A_PAGE);
  $("lines").replaceChildren(...own.map(row));
  $("pages").hidden = shown.length <= LINES_ON_A_PAGE;
  $("page").textContent = `${first + 1} to ${first + own.length} of ${shown.length}`;
  $("earlier").disabled = !page;
  $("later").disabled = first + own.length === shown.length;
  refresh();
}

function arrange() {
  const doubt = line => Math.min(...editsOfLine.get(line).map(edit => edits[edit].choices[0].score));
  shown = [...lines.keys()].filter(line => $("order").value === "place" || editsOfLine.has(line));
  if ($("order").value === "score") shown.sort((a, b) => doubt(a) - doubt(b));
  turnTo(0);
}

function goTo(edit) {
  const wanted = Math.floor(shown.indexOf(firstLineOf(edit)) / LINES_ON_A_PAGE);
  if (wanted !== page) turnTo(wanted);
  const group = document.querySelector(`[data-edit="${edit}"]`);
  group.querySelector(":checked").focus({ preventScroll: true });
  group.parentElement.scrollIntoView({ block: "nearest" });
}

function move(by) {
  const order = shown.flatMap(line => (editsOfLine.get(line) ?? []).filter(edit => firstLineOf(edit) === line));
  const at = order.indexOf(state.current), ahead = by > 0 ? order.slice(at + 1) : order.slice(0, Math.max(at, 0)).reverse();
  const next = [...ahead, ...order.slice(Math.max(at, 0))].find(edit => !isTypedOver(edit));
  if (next !== undefined) goTo(next);
}

function act(change) {
  change();
  refresh();
}

const rejecting = (indices, isRejected) => Object.fromEntries([...indices].map(edit => [`rejected ${edit}`, isRejected || null]));

function choose(edit, choice) {
  act(() => decide(choice === REJECTED ? rejecting([edit], true) : { ...rejecting([edit], false), [`pick ${edit}`]: choice || null }));
}

function startTyping(element) {
  if (!finishTyping()) return;
  const editor = filled("editor", {}), box = editor.querySelector("textarea");
  box.value = box.defaultValue = textOf(Number(element.dataset.line));
  element.querySelector(".text").after(editor);
  box.focus();
}

// False if the file cannot take the text. The editor then stays open and says why.
function finishTyping(keep = true) {
  const editor = $("lines").querySelector(".editor");
  if (!editor) return true;
  const element = editor.parentElement, line = Number(element.dataset.line), box = editor.querySelector("textarea");
  const before = textOf(line), text = before.includes("\r\n") ? box.value.replaceAll("\n", "\r\n") : box.value;
  if (keep && text !== before) {
    try { typedSplices(lines[line], text); } catch (error) {
      editor.querySelector("[role=alert]").textContent = error.message;
      box.focus();
      return false;
    }
    decide({ [`line ${line}`]: text });
  }
  editor.remove();
  refresh();
  element.querySelector(".type").focus({ preventScroll: true });
  return true;
}

const save = () => finishTyping() && saveFile();

function onKey(event) {
  const pressed = event.key.toLowerCase(), withControl = event.ctrlKey || event.metaKey, { target } = event;
  const group = target.closest("fieldset"), edit = Number(group?.dataset.edit), line = target.closest("[data-line]");
  const decideAndMove = isRejected => group && (act(() => decide(rejecting([edit], isRejected))), move(1));
  const pick = by => {
    if (!group) return;
    choose(edit, (pickOf(edit) + by + edits[edit].choices.length) % edits[edit].choices.length);
    goTo(edit);
  };
  const undo = () => act(() => event.shiftKey ? stepBetween("redo", "undo") : stepBetween("undo", "redo"));
  let actions = {
    j: () => move(1), k: () => move(-1), a: () => decideAndMove(false), r: () => decideAndMove(true), u: undo, s: save,
    e: () => line && startTyping(line),
    ...group && { arrowdown: () => move(1), arrowup: () => move(-1), arrowright: () => pick(1), arrowleft: () => pick(-1) },
  };
  if (target.localName === "textarea") actions = withControl ? { s: save } : { enter: () => finishTyping(), escape: () => finishTyping(false) };
  else if (withControl) actions = { s: save, z: undo };
  else if (target.localName === "select") return;
  // While a pinyin keyboard is composing, Enter and Escape are its own.
  if (event.altKey || event.isComposing || !Object.hasOwn(actions, pressed)) return;
  event.preventDefault();
  actions[pressed]();
}

function onClick({ target }) {
  const element = target.closest("[data-line]");
  if (target.closest(".type") || (target.closest(".text") && getSelection().isCollapsed)) startTyping(element);
  else if (target.closest(".restore")) act(() => decide({ [`line ${element.dataset.line}`]: null }));
  else if (target.closest(".done, .cancel")) finishTyping(target.matches(".done"));
}

$("name").textContent = name;
document.title = `${name} · tongyin review`;
if (!edits.length) $("intro").textContent = "No edits were found. Click a line to correct it yourself. Nothing leaves this page.";
$("lines").onclick = onClick;
$("lines").onchange = ({ target }) => target.type === "radio" && choose(Number(target.name), Number(target.value));
$("lines").addEventListener("focusin", ({ target }) => {
  if (target.type !== "radio") return;
  state.current = Number(target.name);
  remember();
});
$("accept-all").onclick = () => act(() => decide(rejecting(edits.keys(), false)));
$("reject-all").onclick = () => act(() => decide(rejecting(edits.keys(), true)));
$("undo").onclick = () => act(() => stepBetween("undo", "redo"));
$("redo").onclick = () => act(() => stepBetween("redo", "undo"));
$("earlier").onclick = () => (turnTo(page - 1), scrollTo(0, 0));
$("later").onclick = () => (turnTo(page + 1), scrollTo(0, 0));
$("order").onchange = arrange;
$("save").onclick = save;
$("save-keep").onclick = saveKeepList;
document.onkeydown = onKey;
onstorage = event => event.key === STORE && act(recall);
arrange();
if (state.current !== null && !isTypedOver(state.current)) goTo(state.current);
