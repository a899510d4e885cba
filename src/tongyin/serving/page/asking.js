// Keeps the answers in step with the fields, or says why they are not.

const TYPING_MS = 100;
const PATIENCE_MS = 4000;
const KEPT_FIELDS = ["text", "pair", "noise", "hotwords"];
const FIELD_NAMES = {text: "The text", text_pair: "The second text", hotwords: "The hot words"};

let seed = 0, current = new AbortController();

function question() {
  return {
    text: $("text").value,
    text_pair: $("pair").value,
    noise: $("noise").value / 100,
    seed,
    hotwords: $("hotwords").value.split("\n"),
  };
}

function showProblem(cause) {
  $("problem").hidden = !cause;
  $("cause").textContent = cause;
  $("stale").hidden = !$("answers").hasChildNodes();
}

function showAnswers(shown) {
  $("answers").replaceChildren(...shown);
  $("answers").classList.remove("stale");
  showProblem("");
}

async function trial(asked, signal) {
  const options = {method: "POST", headers: {"Content-Type": "application/json"}, body: JSON.stringify(asked), signal};
  const response = await fetch("page/trial", options).catch(() => { throw new Error("The server cannot be reached."); });
  // A proxy in front of the server may answer with a page of its own.
  const body = await response.json().catch(() => ({detail: `The server answered with status ${response.status}.`}));
  if (body.answers) return body;
  const problem = Array.isArray(body.detail) && body.detail[0];
  throw new Error(problem ? `${FIELD_NAMES[problem.loc[1]] ?? "The request"}: ${problem.msg}.` : body.detail);
}

async function ask(asked, signal) {
  if (signal.aborted) return;
  const slow = setTimeout(() => signal.aborted || showProblem("Still waiting for the server."), PATIENCE_MS);
  try {
    const reply = await trial(asked, signal);
    if (signal.aborted) return;
    $("second").hidden = !reply.pairs;
    showAnswers(cards(asked, reply));
  } catch (error) {
    if (!signal.aborted) showProblem(error.message);
  } finally {
    clearTimeout(slow);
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
  if (empty) return showAnswers([]);
  $("answers").classList.add("stale");
  // While an input method composes, the box holds pinyin that is not yet the user's text.
  if (!event?.isComposing) setTimeout(ask, TYPING_MS, asked, current.signal);
}

function keepFields() {
  sessionStorage.tongyin = JSON.stringify({seed, values: KEPT_FIELDS.map(id => $(id).value)});
}

function refillFields() {
  try {
    const kept = JSON.parse(sessionStorage.tongyin);
    KEPT_FIELDS.forEach((id, at) => { $(id).value = kept.values[at]; });
    seed = kept.seed;
  } catch {
    // Nothing was kept, or the browser allows no storage.
  }
  $("list").open ||= Boolean($("hotwords").value);
}

for (const name of ["input", "compositionend"]) $("question").addEventListener(name, update);
$("again").addEventListener("click", () => { seed += 1; update(); });
$("retry").addEventListener("click", () => { showProblem(""); update(); });
addEventListener("pagehide", keepFields);
addEventListener("pageshow", () => { refillFields(); update(); });
