// From the fillings of the lines to the bytes of the file. A splice has a start, an end, a rank, and data in base64.

// What follows a character comes before a cell's closing quote, and what precedes one comes after the opening quote.
const SPLICE_RANKS = { [BEFORE]: 2, [INSTEAD]: 0, [AFTER]: -2 };

// A browser writes no encoding but UTF-8, so any other comes as a table.
const byteTable = content.encoding.table && new Map(Object.entries(content.encoding.table));

function bytesOf(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return bytes;
}

function encoded(text) {
  if (!byteTable) return btoa(Array.from(new TextEncoder().encode(text), byte => String.fromCharCode(byte)).join(""));
  const unknown = [...text].find(character => !byteTable.has(character));
  if (unknown) throw new Error(`The file's encoding, ${content.encoding.name}, cannot write ${unknown}.`);
  return btoa([...text].map(character => atob(byteTable.get(character))).join(""));
}

// Returns the text in the syntax of the file's format.
function escaped(text, { escapes, unicode }) {
  const plain = [...text].map(character => escapes[character] ?? character).join("");
  if (!unicode) return plain;
  return plain.replace(/[^\0-\x7f]/g, unit => {
    const digits = unit.charCodeAt(0).toString(16).padStart(4, "0");
    return `\\u${unicode === "upper" ? digits.toUpperCase() : digits}`;
  });
}

// Returns the splices that write a line's filling. It throws a message for the reviewer if the file cannot take it.
function splicesOf(line, filling) {
  if (!slotsOf(filling).length) return [];
  const { cell, needsText, where, text: original } = lines[line];
  const text = textOf(line, filling);
  if (needsText && !text.trim()) throw new Error(`An empty line would end its cue (${where}).`);
  if (needsText && text.includes("-->") && !original.includes("-->")) {
    throw new Error("The arrow --> would read as a cue's times.");
  }
  const splices = slotsOf(filling).flatMap(slot => {
    const places = placesOf(line)[offsetOf(slot)];
    if (!places.length) throw new Error("That part is markup, which cannot be changed here.");
    return places.map(({ start, end, spelling }) => ({
      start: sideOf(slot) === AFTER ? end : start,
      end: sideOf(slot) === BEFORE ? start : end,
      rank: SPLICE_RANKS[sideOf(slot)],
      data: encoded(escaped(filling[slot], spelling)),
    }));
  });
  const written = Object.values(filling).join("");
  if (cell && [...cell.separators].some(mark => written.includes(mark))) splices.push(...cell.quotes);
  if (cell && new RegExp(content.formula).test(text)) splices.push(...cell.apostrophe);
  return splices;
}

function splicedPart(part, index) {
  const wanted = lines.flatMap((each, line) => (each.part === index ? splicesOf(line, currentFilling(line)) : []));
  // An entity's quotation may be found as a copy in two ways.
  const splices = [...new Map(wanted.map(splice => [JSON.stringify(splice), splice])).values()];
  splices.sort((one, other) => one.start - other.start || one.end - other.end || one.rank - other.rank);
  const original = bytesOf(part.data);
  const pieces = [];
  let done = 0;
  for (const { start, end, data } of splices) {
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
  const entries = [];
  const directory = [];
  let offset = 0;
  let directorySize = 0;
  for (const [index, blob] of blobs.entries()) {
    const packed = new Uint8Array(await (await gzipped(blob)).arrayBuffer());
    const data = packed.subarray(10, -8);
    const crc = packed.subarray(-8, -4);
    const path = new TextEncoder().encode(content.parts[index].name);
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
  const blobs = content.parts.map(splicedPart);
  const file = content.zipped ? await zip(blobs) : blobs[0];
  download(/\.gz$/i.test(content.name) ? await gzipped(file) : file, content.name);
}

function saveKeepList() {
  const terms = outcomes().flatMap((outcome, edit) => (outcome === REJECTED ? [edits[edit].termLine] : []));
  download(new Blob([content.kept, ...new Set(terms)].map(bytesOf)), "keep.txt");
}
