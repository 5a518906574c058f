// The side panel: the selected box in full, or an overview of the program.

const panel = document.getElementById("panel");
const FIRST_ROWS = 12;

function showPanel(box) {
  const sections = box.kind === "port" ? portSections(box) : boxSections(box);
  panel.replaceChildren(...heading(box), ...sections.filter(Boolean));
  panel.scrollTop = 0;
}

function heading(box) {
  const title = element("h1", tone(box), element("span", "dot"), box.title);
  const name = box.name !== box.title && box !== root && box.name;
  const kind = element("p", "kind", box.kind, name && ` · ${name}`);
  return [crumbs(ancestors(box)), title, kind];
}

function crumbs(groups) {
  return element("p", "crumbs", ...groups.flatMap((group) => [link(group, group.title), " › "]));
}

function boxSections(box) {
  const inside = descendants(box);
  const own = (kind) => descendants(box, (each) => !each.ownValues).filter((each) => each.kind === kind);
  const hasArguments = box.args.length > 0;
  return [
    isGroup(box) && box !== root && groupButtons(box),
    section("Source", sourceRows(box)),
    section("Arguments", box.args.map((argument) => () => argumentRow(argument))),
    !hasArguments && section("Reads", box.reads.map((value) => () => readRow(value))),
    section("Results", box.defines.map((value) => () => resultRow(value, box))),
    section("Details", [...box.facts, ...totals(box, inside)].map((each) => () => row(...each))),
    box.kind === "program" && section("Inputs", own("input").map(endRow)),
    box.kind === "program" && section("Outputs", own("output").map(endRow)),
    section("Delegates", delegateRows(inside)),
    section("Operators", operatorRows(inside)),
    box === root && section("Keys", keyRows()),
  ];
}

function portSections(box) {
  const value = box.reads[0] ?? box.defines[0];
  return [
    section("From", [() => readRow(value)]),
    section("Used by", value.users.map((user) => () => element("div", "row", link(user)))),
  ];
}

// Rows are functions, so that a long list is built only when it is asked for.
function section(title, rows) {
  if (!rows.length) return null;
  const made = element("section", "", element("h2", "", title));
  const append = (start, count) => {
    made.append(...rows.slice(start, start + count).map((make) => make()));
    const left = rows.length - start - count;
    if (left <= 0) return;
    const more = button("more", `${left.toLocaleString("en")} more`, () => {
      more.remove();
      append(start + count, 500);
    });
    made.append(more);
  };
  append(0, FIRST_ROWS);
  return made;
}

function button(className, text, action) {
  const made = element("button", className, text);
  made.addEventListener("click", action);
  return made;
}

function link(box, text = box.name || box.title) {
  return button("link", text, () => reveal(box));
}

function row(key, ...content) {
  return element("div", "row", element("span", "key", key), element("span", "", ...content));
}

function groupButtons(box) {
  return element("p", "actions",
    button("", box.isOpen ? "Fold" : "Open", () => toggle(box)),
    button("", "Open all inside", () => openInside(box)));
}

function valueView(value) {
  const name = value.producer ? link(value.producer, value.name) : value.weight || value.name;
  const type = element("span", "type", value.type);
  type.title = value.layout;
  return element("div", "value", value.weight && "◆ ", name, " ", type);
}

function readRow(value) {
  return element("div", "row", valueView(value));
}

function argumentRow({ name, text, values }) {
  const isOneValue = values.length === 1 && text === values[0].name;
  return row(name, !isOneValue && text, ...values.slice(0, 100).map(valueView));
}

function resultRow(value, box) {
  const users = value.users.filter((user) => !ancestors(user).includes(box));
  const links = users.slice(0, FIRST_ROWS).flatMap((user) => [link(user), " "]);
  const more = users.length > FIRST_ROWS && `and ${users.length - FIRST_ROWS} more`;
  return element("div", "result",
    element("div", "value", value.name, " ", element("span", "type", value.type)),
    element("div", "faint", value.layout),
    element("div", "faint", users.length ? "used by " : "not used", ...links, more));
}

function endRow(box) {
  const type = (box.defines[0] ?? box.reads[0])?.type;
  return () => element("div", "row", element("div", "value",
    link(box, box.title), " ", element("span", "type", type)));
}

function sourceRows(box) {
  const own = sourceOf(box);
  if (!own) return [];
  const frameView = ([file, line, name, code], path = file) => element("div", "frame",
    code && element("pre", "", code),
    element("div", "faint", `${path}:${line}`, name && ` in ${name}`));
  const stack = () => element("details", "",
    element("summary", "", "Whole stack"),
    ...box.trace.frames.slice(0, 200).map((frame) => frameView(frame)));
  return [() => frameView(own, own[0].split(/[/\\]/).at(-1)), stack];
}

function totals(box, inside) {
  if (!isGroup(box)) return [];
  const read = new Set(inside.flatMap((each) => each.reads));
  const weights = [...read].filter((value) => value.weight);
  const elements = weights.reduce((sum, value) => sum + value.elements, 0);
  const count = (number) => number.toLocaleString("en");
  return [
    ["operators", count(box.operators)],
    ["weights", weights.length ? `${count(weights.length)}, with ${count(elements)} elements` : "none"],
  ];
}

function delegateRows(inside) {
  const byBackend = groupBy(inside.filter((box) => box.backend), (box) => box.backend);
  return [...byBackend].map(([backend, found]) => () => countRow(backend, found));
}

function operatorRows(inside) {
  const calls = inside.filter((box) => !box.backend && fact(box, "operator"));
  const byTitle = [...groupBy(calls, (box) => box.title)];
  byTitle.sort((a, b) => b[1].length - a[1].length);
  return byTitle.map(([title, found]) => () => countRow(title, found));
}

function countRow(title, found) {
  return element("div", `row count ${tone(found[0])}`,
    element("span", "dot"),
    button("link", title, () => listMatches(title, found)),
    element("span", "faint", found.length.toLocaleString("en")));
}

function keyRows() {
  return [
    ["double click", "open or fold; also Enter"],
    ["↑ ↓", "go to a producer or a user"],
    ["← →", "go to a neighbour"],
    ["scroll, drag", "pan; with Ctrl, zoom"],
    ["/ and n", "search; next match"],
    ["f", "fit to the window"],
  ].map((each) => () => row(...each));
}
