// The screen, drawn from the state and from the reviewer's place in the document.

const LINES_ON_A_PAGE = 300;
const PLACE_STORE = `${STORE}-place`;

const byId = id => document.getElementById(id);
const sectionOf = line => byId("lines").querySelector(`[data-line="${line}"]`);
const editsStartingIn = line => regionsIn(line).map(region => region.edit).filter(edit => edits[edit].line === line);

// `draft` is a typed text that the file cannot take. Every other typed text is in the state.
const place = { order: "place", line: 0, edit: null, draft: null, ...recall(PLACE_STORE) };
if (edits[place.edit]?.line !== place.line) place.edit = null;  // Another run may have found other edits.

let listedLines = [];
let drawnLines = [];

function fromTemplate(template, texts = {}) {
  const element = byId(template).content.firstElementChild.cloneNode(true);
  for (const [selector, text] of Object.entries(texts)) element.querySelector(selector).textContent = text;
  return element;
}

const tagged = (tag, text) => Object.assign(document.createElement(tag), { textContent: text });

// Returns strings for what stays in a line, and elements for what is changed and for what a rejected edit left alone.
function marked(line) {
  const filling = currentFilling(line);
  const changes = [];
  for (const slot of slotsOf(filling)) {
    if (changes.at(-1)?.end !== startOf(slot)) changes.push({ start: startOf(slot), text: "" });
    changes.at(-1).end = endOf(slot);
    changes.at(-1).text += filling[slot];
  }
  const rejected = regionsIn(line)
    .filter(region => holds(filling, region, REJECTED))
    .map(({ slots }) => ({ start: startOf(slots[0]), end: endOf(slots.at(-1)), text: null }));

  const between = (start, end) => charactersOf(line).slice(start, end).join("");
  const pieces = [];
  let done = 0;
  for (const { start, end, text } of [...changes, ...rejected].sort((a, b) => a.start - b.start || a.end - b.end)) {
    if (start < done) continue;  // It is a rejected insertion, within a stretch that was typed over.
    pieces.push(between(done, start));
    if (text === null) pieces.push(tagged("mark", between(start, end)));
    else pieces.push(tagged("del", between(start, end)), tagged("ins", text));
    done = end;
  }
  return [...pieces, between(done)];
}

function choicesFor(index) {
  const edit = edits[index];
  const group = fromTemplate("edit", {
    legend: `${lines[edit.line].where}: ${edit.original || "a gap"}`,
    ".original": edit.original || "＋",
  });
  const radio = (value, verb, text, note) => {
    const label = fromTemplate("choice", { ".verb": verb, b: text, small: note });
    Object.assign(label.firstElementChild, { name: index, value });
    return label;
  };
  const radios = edit.choices.map(({ text, score }, choice) => {
    const verbs = choice === 0 ? ["Accept", "Accept deletion"] : ["", "Delete"];
    const percentage = score < 0.005 ? "<1%" : `${Math.round(100 * score)}%`;
    return radio(choice, verbs[text ? 0 : 1], text, edit.reason || percentage);
  });
  group.querySelector(".choices").append(...radios, radio(REJECTED, "Reject", "", ""));
  group.dataset.edit = index;
  return group;
}

function sectionFor(line) {
  const section = fromTemplate("line", { ".where": lines[line].where });
  section.dataset.line = line;
  section.querySelector(".type").ariaLabel = `Edit ${lines[line].where}`;
  section.querySelector(".text").classList.toggle("markup", lines[line].markdown === "other");
  section.append(...editsStartingIn(line).map(choicesFor));
  return section;
}

// Lists the lines in the chosen order, and moves the place to one that is listed.
function arrange() {
  const leastScore = line => Math.min(...regionsIn(line).map(region => edits[region.edit].choices[0].score));
  listedLines = [...lines.keys()].filter(line => place.order === "place" || regionsByLine.has(line));
  if (!listedLines.includes(place.line)) place.line = listedLines.find(line => line > place.line) ?? listedLines.at(-1) ?? 0;
  if (place.order === "score") listedLines.sort((one, other) => leastScore(one) - leastScore(other));
  byId("order").value = place.order;
}

const firstOnPage = () => Math.floor(Math.max(listedLines.indexOf(place.line), 0) / LINES_ON_A_PAGE) * LINES_ON_A_PAGE;

// Sections that stay on the page are changed in place, so that the focus and an open editor stay where they are.
function draw() {
  const first = firstOnPage();
  const wanted = listedLines.slice(first, first + LINES_ON_A_PAGE);
  if (wanted.join() !== drawnLines.join()) byId("lines").replaceChildren(...wanted.map(sectionFor));
  drawnLines = wanted;
  byId("pages").hidden = listedLines.length <= LINES_ON_A_PAGE;
  byId("page").textContent = `${first + 1} to ${first + wanted.length} of ${listedLines.length}`;
  byId("earlier").disabled = first === 0;
  byId("later").disabled = first + wanted.length === listedLines.length;

  const outcome = outcomes();
  for (const section of byId("lines").children) {
    const line = Number(section.dataset.line);
    section.classList.toggle("here", line === place.line);
    drawText(section.querySelector(".text"), marked(line));
    section.querySelector(".restore").hidden = !hasTyping(line);
    for (const radio of section.querySelectorAll("input")) radio.checked = Number(radio.value) === outcome[radio.name];
  }
  drawFooter(outcome);
  remember(PLACE_STORE, place);
}

// A browser drops a click if the element under the pointer is replaced meanwhile, so only a changed text is.
function drawText(element, pieces) {
  const drawn = element.cloneNode(false);
  drawn.append(...pieces);
  if (drawn.innerHTML !== element.innerHTML) element.replaceChildren(...drawn.childNodes);
}

function drawFooter(outcome) {
  const accepted = outcome.filter(each => each >= 0).length;
  const rejected = outcome.filter(each => each === REJECTED).length;
  const typed = slotsOf(state.filled).filter(hasTyping).length;
  const counts = [`${accepted} accepted`, `${rejected} rejected`];
  if (accepted + rejected < edits.length) counts.push(`${edits.length - accepted - rejected} typed over`);
  if (typed) counts.push(`${typed} ${typed > 1 ? "lines" : "line"} typed`);
  byId("tally").textContent = counts.join(", ");
  byId("save-keep").disabled = !rejected;
  byId("undo").disabled = !state.undo.length;
  byId("redo").disabled = !state.redo.length;
  byId("start-again").disabled = !typed && outcome.every(each => each === 0);
  if (!isKept) byId("notice").textContent ||= "This browser is not keeping your work, so save the file before you leave.";
}

// Scrolls to the reviewer's place, and gives the focus to its edit.
function showPlace() {
  const section = sectionOf(place.line);
  const group = section?.querySelector(`[data-edit="${place.edit}"]`);
  const focused = group ? group.querySelector(":checked") ?? group.querySelector("input") : section?.querySelector(".type");
  focused?.focus({ preventScroll: true });
  section?.scrollIntoView({ block: "nearest" });
  group?.scrollIntoView({ block: "nearest" });
}
