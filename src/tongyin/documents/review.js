"use strict";
const $ = id => document.getElementById(id);
const { name, zipped, parts, kept, edits, key } = JSON.parse($("content").textContent);
const REJECTED = -1;
// For each edit, the index of its choice. A browser that allows it remembers them over a reload.
const chosen = remembered() ?? edits.map(() => 0);
const cards = edits.map(card);

function remembered() {
  try { return JSON.parse(localStorage.getItem(`tongyin-${key}`)); } catch { return null; }
}

function remember() {
  try { localStorage.setItem(`tongyin-${key}`, JSON.stringify(chosen)); } catch { /* storage is off or full */ }
}

function filled(template, texts) {
  const element = $(template).content.firstElementChild.cloneNode(true);
  for (const [selector, text] of Object.entries(texts)) element.querySelector(selector).textContent = text;
  return element;
}

function card(edit, index) {
  const element = filled("edit", { ".where": edit.where, ".before": edit.before, del: edit.original, ".after": edit.after });
  const option = (value, verb, text, note) => {
    const label = filled("choice", { ".verb": verb, b: text, small: note });
    Object.assign(label.firstElementChild, { name: index, value });
    return label;
  };
  const options = edit.choices.map(({ text, score }, at) => {
    const verb = at ? (text ? "" : "Delete") : (text ? "Accept" : "Accept deletion");
    return option(at, verb, text, edit.rule ? "your rule" : score < 0.005 ? "<1%" : `${Math.round(100 * score)}%`);
  });
  element.querySelector(".choices").append(...options, option(REJECTED, "Reject", "", ""));
  return element;
}

function show(index) {
  const element = cards[index], choice = chosen[index];
  element.classList.toggle("rejected", choice === REJECTED);
  element.querySelector("ins").textContent = edits[index].choices[choice]?.text ?? "";
  element.querySelector(`input[value="${choice}"]`).checked = true;
}

function showTally() {
  const rejected = chosen.filter(choice => choice === REJECTED).length;
  $("tally").textContent = `${edits.length - rejected} accepted, ${rejected} rejected`;
  $("save-keep").disabled = !rejected;
}

function choose(indices, choice) {
  for (const index of indices) {
    chosen[index] = choice;
    show(index);
  }
  showTally();
  remember();
}

function arrange() {
  const order = [...edits.keys()];
  if ($("order").value === "score") order.sort((a, b) => edits[a].choices[0].score - edits[b].choices[0].score);
  const list = document.createDocumentFragment();
  for (const index of order) list.append(cards[index]);
  $("edits").replaceChildren(list);
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target === $("order")) return;
  const pressed = event.key.toLowerCase(), current = event.target.closest("fieldset");
  const choice = { a: 0, r: REJECTED }[pressed];
  if (choice !== undefined && current) choose([cards.indexOf(current)], choice);
  else if (pressed !== "j" && pressed !== "k") return;
  const neighbour = pressed === "k" ? current?.previousElementSibling : current?.nextElementSibling;
  const next = neighbour ?? current ?? $("edits").firstElementChild;
  next?.querySelector(":checked").focus({ preventScroll: true });
  next?.scrollIntoView({ block: "nearest" });
}

function bytesOf(base64) {
  const text = atob(base64), bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return bytes;
}

function spliced(part, index) {
  const wanted = edits.flatMap((edit, at) => (edit.part === index && edit.choices[chosen[at]]?.splices) || []);
  // Several edits of one cell may each ask for the same quotes around it.
  const splices = [...new Map(wanted.map(splice => [splice.join(), splice])).values()];
  splices.sort((a, b) => a[0] - b[0] || a[1] - b[1] || a[2] - b[2]);
  const original = bytesOf(part.data), pieces = [];
  let done = 0;
  for (const [start, end, , data] of splices) {
    pieces.push(original.subarray(done, start), bytesOf(data));
    done = end;
  }
  return new Blob([...pieces, original.subarray(done)]);
}

const gzipped = blob => new Response(blob.stream().pipeThrough(new CompressionStream("gzip"))).blob();
const short = number => [number & 255, number >> 8 & 255];
const long = number => [...short(number), ...short(number >>> 16)];

// A gzip stream holds all that a zip entry needs: a 10-byte header, the deflated data, their CRC and their size.
async function zip(blobs) {
  const entries = [], directory = [];
  let offset = 0, directorySize = 0;
  for (const [index, blob] of blobs.entries()) {
    const packed = new Uint8Array(await (await gzipped(blob)).arrayBuffer());
    const data = packed.subarray(10, -8), crc = packed.subarray(-8, -4), path = new TextEncoder().encode(parts[index].name);
    const [version, utf8Names, deflate, time, date] = [20, 0x800, 8, 0, 0x21].map(short);
    const fields = [...version, ...utf8Names, ...deflate, ...time, ...date, ...crc, ...long(data.length), ...long(blob.size), ...short(path.length), ...short(0)];
    entries.push(Uint8Array.of(...long(0x04034b50), ...fields, ...path), data);
    directory.push(Uint8Array.of(...long(0x02014b50), ...version, ...fields, ...new Uint8Array(10), ...long(offset), ...path));
    offset += entries.at(-2).length + data.length;
    directorySize += directory.at(-1).length;
  }
  const count = short(blobs.length);
  const end = Uint8Array.of(...long(0x06054b50), ...long(0), ...count, ...count, ...long(directorySize), ...long(offset), ...short(0));
  return new Blob([...entries, ...directory, end]);
}

function download(blob, fileName) {
  const href = URL.createObjectURL(new Blob([blob], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: fileName }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

async function saveFile() {
  const blobs = parts.map(spliced), file = zipped ? await zip(blobs) : blobs[0];
  download(/\.gz$/i.test(name) ? await gzipped(file) : file, name);
}

function saveKeepList() {
  const lines = new Set(edits.filter((_, at) => chosen[at] === REJECTED).map(edit => edit.termLine));
  download(new Blob([kept, ...lines].map(bytesOf)), "keep.txt");
}

$("name").textContent = name;
document.title = `${name} · tongyin review`;
if (!edits.length) {
  $("intro").textContent = "No edits were found, so there is nothing to review.";
  $("tools").hidden = true;
}
$("edits").onchange = ({ target }) => choose([Number(target.name)], Number(target.value));
$("accept-all").onclick = () => choose(edits.keys(), 0);
$("reject-all").onclick = () => choose(edits.keys(), REJECTED);
$("order").onchange = arrange;
$("save").onclick = saveFile;
$("save-keep").onclick = saveKeepList;
document.onkeydown = onKey;
edits.forEach((_, index) => show(index));
showTally();
arrange();
