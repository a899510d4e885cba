// From the reviewer's choices and typed lines to the bytes of the file. A splice is [start, end, rank, base64].

function bytesOf(base64) {
  const text = atob(base64), bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return bytes;
}

// A browser writes no encoding but UTF-8, so any other comes as a table.
const byteTable = encoding.table && new Map(Object.entries(encoding.table));

function encoded(text) {
  if (!byteTable) return btoa(Array.from(new TextEncoder().encode(text), byte => String.fromCharCode(byte)).join(""));
  const unknown = [...text].find(character => !byteTable.has(character));
  if (unknown) throw new Error(`The file's encoding, ${encoding.name}, cannot write ${unknown}.`);
  return btoa([...text].map(character => atob(byteTable.get(character))).join(""));
}

function spelt(text, { escapes, unicode }) {
  const hex = unit => unit.charCodeAt(0).toString(16).padStart(4, "0");
  const escaped = [...text].map(character => escapes[character] ?? character).join("");
  return unicode ? escaped.replace(/[^\0-\x7f]/g, unit => `\\u${unicode === "upper" ? hex(unit).toUpperCase() : hex(unit)}`) : escaped;
}

// For each character of a line, its copies in the file, as [start, end, spelling].
function placesOf(line) {
  return line.runs.flatMap(([length, ...copies]) => {
    const places = Array.from({ length }, () => []);
    for (let [start, spelling, widths] of copies) {
      places.forEach((own, at) => own.push([start, (start += parseInt(widths[at], 36)), spellings[spelling]]));
    }
    return places;
  });
}

// The stretches in which two lists of characters differ, as [start, end, text], by their longest common subsequence.
function differences(old, now) {
  let first = 0, oldEnd = old.length, nowEnd = now.length;
  while (first < oldEnd && first < nowEnd && old[first] === now[first]) first++;
  while (oldEnd > first && nowEnd > first && old[oldEnd - 1] === now[nowEnd - 1]) oldEnd--, nowEnd--;
  const rows = oldEnd - first, columns = nowEnd - first;
  if (!rows && !columns) return [];
  const common = Array.from({ length: rows + 1 }, () => new Uint16Array(columns + 1)), found = [];
  const same = (row, column) => row < rows && column < columns && old[first + row] === now[first + column];
  for (let row = rows - 1; row >= 0; row--) {
    for (let column = columns - 1; column >= 0; column--) {
      common[row][column] = same(row, column) ? common[row + 1][column + 1] + 1 : Math.max(common[row + 1][column], common[row][column + 1]);
    }
  }
  for (let row = 0, column = 0; row < rows || column < columns;) {
    if (same(row, column)) { row++, column++; continue; }
    if (found.at(-1)?.[1] !== first + row) found.push([first + row, first + row, ""]);
    if (column === columns || (row < rows && common[row + 1][column] >= common[row][column + 1])) found.at(-1)[1] = first + ++row;
    else found.at(-1)[2] += now[first + column++];
  }
  return found;
}

// It throws a message for the reviewer if the file cannot take the text.
function typedSplices(line, text) {
  const old = [...line.text], places = placesOf(line), splices = [], changes = differences(old, [...text]);
  const written = changes.map(change => change[2]).join("");
  if (line.keepsLength && [...text].length !== old.length) throw new Error("Other fields point into this text, so its length must stay.");
  if (line.needsText && !text.trim()) throw new Error("An empty line would end its cue.");
  if (line.needsText && text.includes("-->") && !line.text.includes("-->")) throw new Error("The arrow --> would read as a cue's times.");
  if (/[\0-\x1f\x7f-\x9f\u2028\u2029]/.test(written) || !written.isWellFormed()) throw new Error("A tab or a line break cannot be added.");
  for (const [start, end, replacement] of changes) {
    // An insertion joins the neighbour that more copies of the text share.
    const follows = (places[start - 1]?.length ?? 0) >= Math.max(places[start]?.length ?? 0, 1), characters = [...replacement];
    const owners = start < end ? places.slice(start, end) : [places[start - follows] ?? []];
    if (owners.some(own => !own.length)) throw new Error("That part is markup, which cannot be changed here.");
    owners.forEach((own, at) => {
      const part = characters.slice(at, at + 1 < owners.length ? at + 1 : undefined).join("");
      for (const [from, to, spelling] of own) {
        const where = start < end ? [from, to, 0] : follows ? [to, to, -2] : [from, from, 2];
        splices.push([...where, encoded(spelt(part, spelling))]);
      }
    });
  }
  if (line.cell && [...line.cell.separators].some(mark => written.includes(mark))) splices.push(...line.cell.quotes);
  if (line.cell && new RegExp(formula).test(text)) splices.push(...line.cell.apostrophe);
  return splices;
}

function spliced(part, index) {
  const wanted = lines.flatMap((line, at) => {
    if (line.part !== index) return [];
    if (typedIn(at) !== undefined) return typedSplices(line, typedIn(at));
    return (editsOfLine.get(at) ?? []).flatMap(edit => edits[edit].choices[choiceOf(edit)]?.lines[at]?.splices ?? []);
  });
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
  const terms = new Set(edits.filter((_, at) => choiceOf(at) === REJECTED).map(edit => edit.termLine));
  download(new Blob([kept, ...terms].map(bytesOf)), "keep.txt");
}
