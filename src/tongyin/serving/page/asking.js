// Keeps the answers in step with the fields, or says why they are not.

const TYPING_MS = 100;
const PATIENCE_MS = 1000;
const KEPT_FIELDS = ["text", "pair", "room", "noise", "hotwords"];

let seed = 0;
let current = new AbortController();
let previous = {};  // by model, the result that the text follows up

function question() {
  return {
    text: $("text").value,
    text_pair: $("pair").value,
    noise: $("noise").value / 100,
    seed,
    room: $("room").value,
    previous,
    hotwords: $("hotwords").value.split("\n"),
  };
}

function showProblem(cause) {
  if (!cause && document.activeElement === $("retry")) $("text").focus();
  $("problem").hidden = !cause;
  $("cause").textContent = cause;
  $("stale").hidden = !$("answers").querySelector(".old");
}

// The focus goes to the same control of the card that takes an old one's place.
function showCards(shown) {
  const controls = section => [...section.querySelectorAll("button, summary")];
  const focused = document.activeElement, section = focused?.closest("#answers > section");
  const place = section && controls(section).indexOf(focused);
  $("answers").replaceChildren(...shown);
  const successor = section && shown.find(each => each.ariaLabel === section.ariaLabel);
  if (successor) (controls(successor)[place] ?? Object.assign(successor, {tabIndex: -1})).focus({preventScroll: true});
}

function markStale() {
  $("answers").classList.add("stale");
  for (const section of $("answers").children) section.classList.add("old");
  // Not `disabled`, which would take the focus away.
  for (const button of $("answers").querySelectorAll("button")) button.ariaDisabled = "true";
}

function markDone() {
  $("answers").classList.remove("stale");
  showProblem("");
}

async function trial(asked, signal) {
  const options = {method: "POST", headers: {"Content-Type": "application/json"}, body: JSON.stringify(asked), signal};
  const response = await fetch("page/trial", options).catch(() => { throw new Error("The server cannot be reached."); });
  // A proxy in front of the server may answer with a page of its own.
  const body = await response.json().catch(() => ({}));
  signal.throwIfAborted();
  if (response.ok && (body.models || body.result)) return body;
  const cause = typeof body.detail === "string" ? body.detail : body.detail?.[0]?.msg;
  throw new Error(cause ?? `The server answered with status ${response.status}.`);
}

// Each model is asked by itself, so that none waits for a slower one.
async function askModels(asked, signal) {
  const shared = await trial(asked, signal), earlier = [...$("answers").children];
  const own = shared.models.map(name => earlier.find(each => each.ariaLabel === name) ?? card(name, [], note("Working…")));
  showProblem("");
  $("second").hidden = !shared.pairs;
  $("speaker").hidden = !shared.assistants;
  showCards(cards(asked, shared, own));
  const outcomes = await Promise.allSettled(shared.models.map(async (model, at) => {
    own[at] = modelCard(await trial({...asked, model}, signal));
    showCards(cards(asked, shared, own));
  }));
  const failed = outcomes.find(each => each.status === "rejected");
  if (failed) throw failed.reason;
}

async function ask(asked, signal) {
  if (signal.aborted) return;
  const slow = setTimeout(() => { $("working").hidden = signal.aborted; }, PATIENCE_MS);
  try {
    await askModels(asked, signal);
    if (!signal.aborted) markDone();
  } catch (error) {
    if (!signal.aborted) showProblem(error.message);
  } finally {
    clearTimeout(slow);
    if (!signal.aborted) $("working").hidden = true;
  }
}

// The request before is given up, so that its answer never replaces a newer one and the server drops its work.
function update(event) {
  current.abort();
  current = new AbortController();
  const asked = question(), empty = !asked.text.trim();
  $("rate").textContent = percent(asked.noise);
  $("again").disabled = !asked.noise;
  $("listed").textContent = asked.hotwords.filter(line => line.trim()).length || "";
  $("empty").hidden = !empty;
  $("working").hidden = true;
  if (empty) {
    showCards([]);
    return markDone();
  }
  markStale();
  // While an input method composes, the box holds pinyin that is not yet the user's text.
  if (!event?.isComposing) setTimeout(ask, TYPING_MS, asked, current.signal);
}

// The next text is read as the turn after these results. With none, it is read by itself again.
function followUp(results) {
  previous = results;
  const [earlier] = Object.values(results);
  $("after").hidden = !earlier;
  $("earlier").textContent = earlier?.text ?? "";
  if (earlier) $("text").value = "";
  update();
  $("text").focus();
}

function keepFields() {
  sessionStorage.tongyin = JSON.stringify({seed, values: Object.fromEntries(KEPT_FIELDS.map(id => [id, $(id).value]))});
}

function refillFields() {
  try {
    const kept = JSON.parse(sessionStorage.tongyin);
    KEPT_FIELDS.forEach(id => { $(id).value = kept.values[id] ?? $(id).value; });
    seed = kept.seed;
  } catch {
    // Nothing was kept, or the browser allows no storage.
  }
  $("list").open ||= Boolean($("hotwords").value);
}

for (const name of ["input", "compositionend"]) $("question").addEventListener(name, update);
$("again").addEventListener("click", () => { seed += 1; update(); });
$("forget").addEventListener("click", () => followUp({}));
// Enter in the room's field would submit the form, and so load the page again.
$("question").addEventListener("submit", event => event.preventDefault());
$("retry").addEventListener("click", update);
addEventListener("pagehide", keepFields);
addEventListener("pageshow", () => { refillFields(); update(); });
