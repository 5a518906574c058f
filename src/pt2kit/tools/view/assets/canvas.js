// Draws the boxes as SVG. Of a large drawing, a group is filled when it comes into sight.

import { LINE, headerWidth, shown } from "./arrange.js";
import { arrows } from "./arrows.js";
import { moveListeners, onScreen, touchesView, view } from "./camera.js";
import { shape } from "./dom.js";
import { inflow, outflow, producers, users } from "./flow.js";
import { groupBy } from "./lists.js";
import { isGroup, isPort, root, standIn, tone } from "./model.js";

const FEW_BOXES = 1000; // so many are all drawn at once
const SMALLEST_FILLED = 600; // square pixels

export const drawnArrows = new Map(); // by their elements
const drawnBoxes = new Map();
const marked = { selected: null, matches: [] };
let unfilled = [];

// What is in sight appears with the camera's next move.
export function clearCanvas() {
  drawnBoxes.clear();
  drawnArrows.clear();
  const layer = document.getElementById("world");
  layer.replaceChildren();
  unfilled = root.isOpen ? [{ group: root, before: shape(layer, "g", {}) }] : [];
}

function isWorthFilling(group) {
  if (group === root || shown.length <= FEW_BOXES) return true;
  const place = onScreen(group);
  return place.width * place.height >= SMALLEST_FILLED && touchesView(place, view.height / 2);
}

moveListeners.push(() => {
  const [waiting, count] = [[], drawnBoxes.size];
  // Filling a group adds its open children to the list that this goes through.
  for (const each of unfilled) {
    if (isWorthFilling(each.group)) fill(each);
    else waiting.push(each);
  }
  unfilled = waiting;
  if (drawnBoxes.size === count) return;
  paintSelection(marked.selected);
  paintMatches(marked.matches);
});

// An arrow into an open group shows through its fill, and passes behind its heading.
function fill({ group, before }) {
  const content = document.createDocumentFragment();
  const below = shape(content, "g", {});
  for (const arrow of arrows(group)) drawArrow(below, arrow);
  for (const child of group.children) drawBox(content, child);
  before.before(content);
}

function drawArrow(parent, arrow) {
  const { values, path, to } = arrow;
  const isSize = !values.some((value) => value.isTensor);
  const made = shape(parent, "g", { class: isSize ? "arrow size" : "arrow" });
  shape(made, "path", { d: path, class: "halo" });
  shape(made, "path", { d: path, class: "shaft" });
  shape(made, "path", { d: `M${to.x} ${to.y}l-3.5 -7h7z`, class: "tip" });
  const names = values.slice(0, 12).map((value) => `${value.name}: ${value.type}`);
  shape(made, "title", {}, names.join("\n"));
  drawnArrows.set(made, arrow);
}

function drawBox(parent, box) {
  const { width, height } = box;
  const state = isGroup(box) ? (box.isOpen ? "group open" : "group folded") : "leaf";
  const made = shape(parent, "g", {
    class: `box ${box.kind} ${state} ${tone(box)}`,
    transform: `translate(${box.x} ${box.y})`,
    "data-box": box.id,
  });
  drawnBoxes.set(box, made);
  const rx = { port: 9, input: 14, output: 14 }[box.kind] ?? 7;
  if (box.kind === "repeat" && !box.isOpen) {
    for (const by of [8, 4]) shape(made, "rect", { class: "pile", x: by, y: by, width, height, rx });
  }
  shape(made, "rect", { class: "frame", width, height, rx });
  if (isPort(box)) {
    shape(made, "text", { x: width / 2, y: 13 }, box.heading);
    return;
  }
  if (box.isOpen) {
    const tab = { class: "tab", x: 4, y: 3, width: headerWidth(box) - 8, height: 23, rx: 5 };
    unfilled.push({ group: box, before: shape(made, "rect", tab) });
  }
  drawLabel(made, box);
  if (isGroup(box)) drawToggle(made, box);
}

function drawLabel(made, box) {
  if (box.kind === "operator") {
    shape(made, "rect", { class: "stripe", x: 4, y: 6, width: 3, height: box.height - 12, rx: 1.5 });
  }
  const heading = shape(made, "text", { x: isGroup(box) ? 32 : 13, y: 19 });
  shape(heading, "tspan", { class: "title" }, box.heading);
  const note = box.isOpen ? box.lines[0] : box.note;
  if (note) shape(heading, "tspan", { class: "note", dx: 10 }, note);
  if (box.isOpen) return;
  box.lines.forEach((line, index) => {
    shape(made, "text", { class: "line", x: 13, y: 35 + LINE * index }, line);
  });
}

function drawToggle(made, box) {
  const toggle = shape(made, "g", { class: "toggle" });
  shape(toggle, "rect", { class: "target", width: 30, height: 28 });
  shape(toggle, "rect", { x: 10, y: 7, width: 15, height: 15, rx: 4 });
  shape(toggle, "path", { d: box.isOpen ? "M13.5 14.5h8" : "M13.5 14.5h8m-4 -4v8" });
  shape(toggle, "title", {}, box.isOpen ? "Fold" : "Open");
}

// Marks the selected box, the values that it reads and defines, and their other ends.
export function paintSelection(chosen) {
  marked.selected = chosen;
  const flowing = new Set(chosen ? [...inflow(chosen), ...outflow(chosen)] : []);
  const near = new Set(chosen ? [...producers(chosen), ...users(chosen)] : []);
  for (const [box, made] of drawnBoxes) {
    made.classList.toggle("selected", box === chosen);
    made.classList.toggle("near", near.has(box));
  }
  for (const [made, { values }] of drawnArrows) {
    const isSelected = values.some((value) => flowing.has(value));
    made.classList.toggle("selected", isSelected);
    if (isSelected) made.parentNode.append(made); // above those that share its end
  }
}

// Marks what a search found. A folded group shows how many matches it hides.
export function paintMatches(found) {
  marked.matches = found;
  for (const badge of document.querySelectorAll(".badge")) badge.remove();
  const counts = groupBy(found, standIn);
  for (const [box, made] of drawnBoxes) {
    made.classList.toggle("match", counts.has(box));
    const hidden = counts.get(box)?.filter((match) => match !== box).length;
    if (!hidden) continue;
    const width = 12 + 6.7 * String(hidden).length;
    const badge = shape(made, "g", { class: "badge", transform: `translate(${box.width} 0)` });
    shape(badge, "rect", { x: -width / 2, y: -9, width, height: 18, rx: 9 });
    shape(badge, "text", { y: 4 }, hidden);
  }
}
