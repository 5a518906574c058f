// What the side panel says of a whole program, and of what a group holds.

import { counted, element } from "./dom.js";
import { groupBy } from "./lists.js";
import { descendants, fact, root, runner, tone } from "./model.js";
import { countRow, factRows, link, row, section } from "./rows.js";

const KEYS = [
  ["↑ ↓", "go to a producer or a user"],
  ["← →", "the other producers or users, then the boxes beside"],
  ["Enter", "open or fold; also a double click"],
  ["Shift ↑ ↓", "go out of or into a group"],
  ["Back", "return to the last selection"],
  ["/, n, N", "search; next and previous match"],
  ["scroll, drag", "pan; with Ctrl, zoom"],
  ["f, s", "fit the whole; show the selection"],
  ["Esc", "return to this overview"],
];

export function programSections(program) {
  const ends = (kind) => (
    descendants(program, (box) => !box.ownValues).filter((box) => box.kind === kind).map(endRow)
  );
  const { unread, tables = [] } = program;
  const several = program.children.filter((box) => box.kind === "program");
  return [
    section("Details", factRows(program.facts)),
    ...several.map((box) => section("Program", [() => row("name", link(box)), ...factRows(box.facts)])),
    section("Inputs", ends("input")),
    section("Outputs", ends("output")),
    section("Delegates", delegateRows(descendants(program))),
    ...tables.map((table) => tableSection(program, table)),
    section(`${counted(unread.length, "weight")} that no node reads`,
      unread.map((name) => () => element("div", "row", element("span", "rest", `◆ ${name}`)))),
    program === root && section("Keys", factRows(KEYS)),
  ];
}

// The rows and counts are written by the code of `pt2kit inspect`.
function tableSection(program, { title, backend, rows }) {
  const called = (target) => () => (
    descendants(program).filter((box) => fact(box, "operator") === target && runner(box) === backend)
  );
  const counts = rows.map((each) => (
    countRow(each.title, `tone-${each.category}`, each.calls, called(each.target))
  ));
  return section(title, counts.length || title !== "Left on the CPU" ? counts : [nothing], "named");
}

function nothing() {
  return element("div", "row faint", "nothing");
}

export function groupTotals(group) {
  const read = new Set([group, ...descendants(group)].flatMap((box) => box.reads));
  const weights = [...read].filter((value) => value.weight);
  const elements = weights.reduce((sum, value) => sum + value.elements, 0);
  const size = `${weights.length.toLocaleString("en")}, with ${counted(elements, "element")}`;
  return [
    ["operators", group.operators.toLocaleString("en")],
    ["weights read", weights.length ? size : "none"],
  ];
}

export function contentSections(group) {
  const inside = descendants(group);
  const byRunner = groupBy(inside.filter((box) => !box.backend && fact(box, "operator")), runner);
  const plain = byRunner.size > 1 ? "Left on the CPU" : "Operators";
  return [
    section("Delegates", delegateRows(inside)),
    ...[...byRunner].sort(([a], [b]) => !a - !b).map(([backend, calls]) => (
      section(backend ? `Delegated to ${backend}` : plain, countRows(calls), "named")
    )),
  ];
}

function delegateRows(inside) {
  return countRows(inside.filter((box) => box.backend));
}

function countRows(calls) {
  return [...groupBy(calls, (box) => box.title)]
    .sort((a, b) => b[1].length - a[1].length)
    .map(([title, found]) => countRow(title, tone(found[0]), found.length, () => found));
}

function endRow(box) {
  const type = (box.defines[0] ?? box.reads[0])?.type;
  return () => element("div", "row", element("div", "value",
    link(box, box.title), " ", type && element("span", "type", type)));
}
