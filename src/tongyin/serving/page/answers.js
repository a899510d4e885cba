// Results as cards. A result is shown by the fields that it has, whatever its task is called.

const LABELS_SHOWN = 3;
const IN_SCOPE = 0.5;
const REASONS = {
  out_of_scope: "It asks for nothing that this assistant does.",
  negated: "It says not to do it.",
  unexplained: "Some of its words are not accounted for.",
  unknown_name: "It names something that is not listed.",
  ambiguous_name: "Several listed things have this name.",
  bad_value: "A value is vague, or out of range.",
  needs_context: "It needs the speaker's room, or an earlier turn.",
  too_long: "It is too long.",
};

const chosenLabels = result => result.labels ?? [result.label];
const scopeName = result => result.in_scope >= IN_SCOPE ? "In scope" : "Out of scope";
const entryName = ({name, id}) => id == null ? [name] : [name, " ", note(`id ${id}`)];

const matchText = match => !match ? "" : match.id == null ? ", listed" : `, id ${match.id}`;
const entityText = ({restored, label, match}) => `${restored} (${label}${matchText(match)})`;
const valueText = value => typeof value === "string" ? value : JSON.stringify(value);
const slotText = ([slot, value]) => `${slot} = ${valueText(value)}`;
const commandText = ({label, slots}) => `${label}(${Object.entries(slots).map(slotText).join(", ")})`;

function commandView({label, slots}, className) {
  const slotRow = ([slot, value]) => make("div", "", note(slot), " ", make("span", "", valueText(value)));
  return make("div", className, make("strong", "", label), ...Object.entries(slots).map(slotRow));
}

function refusalView({text, reason, unexplained, suggestions}) {
  const parts = [make("p", "refusal", make("strong", "", "No command"), REASONS[reason] ?? "", " ", note(reason ?? ""))];
  if (unexplained.length) parts.push(withSpans(text, unexplained, span => make("mark", "unexplained", span.text)));
  if (suggestions.length) {
    parts.push(heading("Perhaps meant"), ...folded(suggestions.map(each => commandView(each, "command suggested"))));
  }
  return parts;
}

function commandsView(result) {
  if (!result.commands.length) return refusalView(result);
  return [
    heading(result.commands.length === 1 ? "Command" : "Commands"),
    ...result.commands.map(command => commandView(command, "command")),
    scoreRow(["Confidence"], result.confidence),
  ];
}

function labelsView(result) {
  const chosen = chosenLabels(result), ranked = Object.entries(result.scores).sort((a, b) => b[1] - a[1]);
  const shown = ranked.filter(([label, score], rank) => (rank < LABELS_SHOWN && score > 0) || chosen.includes(label));
  return [
    heading(!result.labels ? "Label" : chosen.length ? "Labels" : "No label applies"),
    ...shown.map(([label, score]) => scoreRow([label], score, chosen.includes(label))),
  ];
}

function scopeView(result) {
  const doubt = result.in_scope >= IN_SCOPE ? [] : [make("small", "doubt", "Probably none of these labels fits.")];
  return [make("div", "detail", scoreRow(["In scope"], result.in_scope, false), ...doubt)];
}

function candidatesView({match, candidates}, hasList) {
  if (match && !candidates?.length) candidates = [match];
  if (!candidates?.length) return hasList ? [make("div", "candidates", note("No hot word matches"))] : [];
  const matches = ({name, id}) => name === match?.name && id === match?.id;
  const rows = candidates.map(each => scoreRow([matches(each) ? "✓ " : "", ...entryName(each)], each.score, matches(each)));
  return [make("div", "candidates", note(match ? "Matches a hot word" : "No hot word is sure enough"), ...rows)];
}

function entitiesView({text, entities}, hasList) {
  const detail = entity => {
    const name = [...new Set([entity.text, entity.restored])].filter(Boolean).join(" → ");  // an earlier turn's has no text
    const candidates = candidatesView(entity, hasList && entity.value === entity.restored);  // a typed value is no name
    return make("div", "detail", scoreRow([name, " ", note(entity.label)], entity.score), ...candidates);
  };
  return [
    heading(entities.length ? "Entities" : "No entities"),
    withSpans(text, entities, entity => make("mark", "entity", entity.text, note(entity.label))),
    ...folded(entities.map(detail)),
  ];
}

function editsView({text, corrected, edits}) {
  const whole = chinese([corrected]);
  whole.classList.add("corrected");
  const swap = edit => make("span", "", make("del", "", edit.original), make("ins", "", edit.replacement));
  const told = ({original, replacement}) =>
    !original ? `Add ${replacement}` : !replacement ? `Remove ${original}` : `${original} → ${replacement}`;
  const details = make("div", "detail", ...folded(edits.map(edit => scoreRow([told(edit)], edit.score))));
  return [
    heading(edits.length ? "Corrected text" : "Nothing to correct"),
    make("div", "heading", whole, copyButton(whole)),
    ...edits.length ? [heading("Edits"), withSpans(text, edits, swap), details] : [],
  ];
}

// For each field: how it is shown, and its gist, which must stay the same under noise for the answer to have held.
const FIELDS = {
  commands: {view: commandsView, gist: result => result.commands.map(commandText).join(", then ") || "No command"},
  scores: {view: labelsView, gist: result => [...chosenLabels(result)].sort().join(", ") || "No label"},
  in_scope: {view: scopeView, gist: scopeName},
  entities: {
    view: entitiesView,
    gist: result => result.entities.map(entityText).join(", ") || "No entities",
  },
  edits: {view: editsView, gist: result => result.corrected},
};

// Beside no command, a label with a high score would read as the answer.
function fieldsOf(result) {
  const hidden = result.commands?.length === 0 ? ["scores", "in_scope", ...result.entities.length ? [] : ["entities"]] : [];
  return Object.keys(FIELDS).filter(name => result[name] != null && !hidden.includes(name)).map(name => FIELDS[name]);
}

function followUpButton(name, result) {
  const button = make("button", "", "Follow up");
  button.addEventListener("click", () => button.ariaDisabled || followUp({[name]: result}));
  return button;
}

function card(title, badges, ...children) {
  const section = make("section", "panel", make("div", "heading", make("h2", "", title), ...badges), ...children);
  section.setAttribute("aria-label", title);
  return section;
}

function modelCard({name, result, without_noise: clean, restored, has_list: hasList, label_fault: labelFault}) {
  const fields = fieldsOf(result), badges = [], parts = fields.flatMap(field => field.view(result, hasList));
  if (restored != null && restored !== result.text) {
    parts.push(heading("Restored before reading"), withChanges(result.text, restored, "ins"));
  }
  if (clean) {
    const lost = fields.filter(field => field.gist(result) !== field.gist(clean));
    badges.push(lost.length ? make("span", "verdict changed", "✗ Changed") : make("span", "verdict held", "✓ Held"));
    const gists = lost.map(field => chinese([field.gist(clean)]));
    if (lost.length) parts.push(make("div", "detail", note("Without noise"), ...gists));
  }
  if (labelFault) parts.push(make("div", "detail", make("small", "doubt", labelFault)));
  if (result.commands) badges.push(followUpButton(name, result));
  return card(name, badges, ...parts);
}

// The models' answers come first.
function cards(asked, {noisy, lookup}, modelCards) {
  const shown = [...modelCards];
  if (asked.noise) {
    const typed = asked.text_pair ? [asked.text, asked.text_pair] : [asked.text];
    const texts = typed.map((text, side) => withChanges(text, noisy[side], "mark"));
    if (typed.every((text, side) => text === noisy[side])) texts.push(note("No character was swapped this time."));
    shown.push(card("What the models read", [], ...texts));
  }
  if (lookup) shown.push(card("Hot-word lookup", [], ...candidatesView(lookup, true)));
  return shown;
}
