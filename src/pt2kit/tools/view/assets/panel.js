// The side panel: the selected box in full, or else the overview.

import { button, element } from "./dom.js";
import { openInside, toggle } from "./groups.js";
import { ancestors, isGroup, isPort, isWithin, mention, root, sourceOf, tone } from "./model.js";
import { contentSections, groupTotals, programSections } from "./overview.js";
import { FIRST_ROWS, crumbs, factRows, link, row, section } from "./rows.js";
import { listMatches } from "./search.js";
import { selected, selectionListeners } from "./selection.js";

const panel = document.getElementById("panel");

selectionListeners.push(() => {
  const box = selected ?? root;
  const sections = isPort(box) ? portSections : box.kind === "program" ? programSections : boxSections;
  panel.replaceChildren(...[...panelHeading(box), ...sections(box)].filter(Boolean));
  panel.scrollTop = 0;
});

function panelHeading(box) {
  const name = box.name !== box.title && box !== root && box.name;
  return [
    crumbs(ancestors(box)),
    element("h1", tone(box), element("span", "dot"), element("span", "rest", box.title)),
    element("p", "kind", box.kind, name && " · ", name),
    isGroup(box) && box !== root && element("p", "actions",
      button("", box.isOpen ? "Fold" : "Open", () => toggle(box)),
      button("", "Open all inside", () => openInside(box))),
  ];
}

function boxSections(box) {
  return [
    section("Source", sourceRows(box)),
    section("Arguments", box.args.map((argument) => () => argumentRow(argument))),
    !box.args.length && section("Reads", box.reads.map(readRow)),
    section("Passed in from outside", box.takes.map(readRow)),
    section("Results", box.defines.map((value) => resultRow(value, box))),
    section("Returned to the outside as", box.gives.map((value) => resultRow(value, box))),
    section("Details", factRows([...box.facts, ...(isGroup(box) ? groupTotals(box) : [])])),
    ...contentSections(box),
  ];
}

function portSections(box) {
  const value = box.reads[0] ?? box.defines[0];
  return [
    section("From", [readRow(value)]),
    section("Used by", value.users.map((user) => () => element("div", "row", userLink(user)))),
  ];
}

function userLink(user) {
  return user.kind === "output" ? link(user, `(${mention(user)})`) : link(user);
}

function valueView(value) {
  const name = value.producer ? link(value.producer, value.name) : value.weight || value.name;
  const type = element("span", "type", value.type);
  type.title = value.layout;
  return element("div", "value", value.weight && "◆\u00a0", name, " ", type);
}

function readRow(value) {
  return () => element("div", "row", valueView(value));
}

function argumentRow({ name, text, values }) {
  const isOneValue = values.length === 1 && text === values[0].name;
  return row(name, !isOneValue && text, ...values.slice(0, 100).map(valueView));
}

function resultRow(value, box) {
  return () => {
    const outside = value.users.filter((user) => !isWithin(user, box));
    const links = outside.slice(0, FIRST_ROWS).flatMap((user) => [userLink(user), " "]);
    const rest = outside.length - FIRST_ROWS;
    const more = rest > 0 && button("more", `and ${rest.toLocaleString("en")} more`, () => (
      listMatches(`users of ${value.name}`, outside)
    ));
    return element("div", "result",
      element("div", "value", value.name, " ", element("span", "type", value.type)),
      element("div", "faint", value.layout),
      element("div", "faint", outside.length ? "used by " : "not used", ...links, more));
  };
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
