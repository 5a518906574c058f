// Graphviz laid out each group with its children folded. Opening a child keeps that
// order, and only pushes rows and columns apart to make room.

import { groupBy } from "./lists.js";
import { isGroup, isPort, root, shownInside } from "./model.js";

export const LINE = 15;
const ROW_GAP = 30;
const COLUMN_GAP = 18;
const MARGIN = 16;
export const HEADER = 40;

// Every box that no folded group hides, each after its parent.
export let shown = [];

// Also sets left and top on each shown box: its corner on the whole drawing.
export function arrange() {
  Object.assign(root, { isOpen: isGroup(root), left: 0, top: 0 });
  measure(root, 0);
  shown = shownInside(root);
  for (const box of shown) {
    box.left = box.parent.left + box.x;
    box.top = box.parent.top + box.y;
  }
}

export function middleX(box) {
  return box.left + box.width / 2;
}

export function middleY(box) {
  return box.top + box.height / 2;
}

// Whether the box is shown as one piece, which the keys can stop on.
export function isSolid(box) {
  return !box.isOpen && !isPort(box);
}

// Sets width and height on a box, and x and y, from its corner, on all inside it.
function measure(box, foldedWidth) {
  box.width = foldedWidth;
  box.height = isPort(box) ? 18 : 28 + LINE * box.lines.length;
  if (!box.isOpen) return;
  const { layout, children } = box;
  children.forEach((child, slot) => measure(child, layout.widths[slot]));
  const widths = layout.widths.map((width, slot) => children[slot]?.width ?? width);
  const centres = spreadColumns(layout, widths);
  const left = Math.min(...centres.map((x, slot) => x - widths[slot] / 2));
  const right = Math.max(...centres.map((x, slot) => x + widths[slot] / 2));
  box.width = Math.max(right - left + 2 * MARGIN, headerWidth(box));
  box.centres = centres.map((x) => x - (left + right) / 2 + box.width / 2);
  box.bands = stackRows(box, box === root ? MARGIN : HEADER);
  box.height = box.bands.at(-1).bottom + MARGIN;
  children.forEach((child, slot) => {
    const band = box.bands[layout.rows[slot]];
    child.x = box.centres[slot] - child.width / 2;
    // Graphs side by side, such as branches, start level.
    child.y = layout.routes.length ? (band.top + band.bottom - child.height) / 2 : band.top;
  });
}

export function headerWidth(box) {
  return 7.9 * box.heading.length + 6.7 * box.lines[0].length + 56;
}

// Slots that Graphviz lined up move as one column. Pushing all columns right gives one
// solution and pushing them left another; their mean keeps every gap too.
function spreadColumns({ rows, centres }, widths) {
  const order = centres.map((_, slot) => slot).sort((a, b) => centres[a] - centres[b]);
  const push = (slots, sign) => {
    const columns = new Map();
    const edges = new Map();
    for (const column of groupBy(slots, (slot) => centres[slot]).values()) {
      const free = column.map((slot) => (
        (edges.get(rows[slot]) ?? -Infinity) + COLUMN_GAP + widths[slot] / 2
      ));
      const x = Math.max(sign * centres[column[0]], ...free);
      for (const slot of column) edges.set(rows[slot], x + widths[slot] / 2);
      columns.set(centres[column[0]], sign * x);
    }
    return columns;
  };
  const rightward = push(order, 1);
  const leftward = push([...order].reverse(), -1);
  return centres.map((x) => (rightward.get(x) + leftward.get(x)) / 2);
}

// An arrow that goes far sideways gets a taller gap, so that it does not lie flat.
function stackRows({ layout, children, centres }, start) {
  const count = Math.max(...layout.rows) + 1;
  const heights = Array(count).fill(0);
  const gaps = Array(count).fill(ROW_GAP);
  children.forEach((child, slot) => {
    heights[layout.rows[slot]] = Math.max(heights[layout.rows[slot]], child.height);
  });
  for (const route of layout.routes) {
    route.slice(1).forEach((slot, step) => {
      const gap = Math.min(72, 16 + Math.abs(centres[slot] - centres[route[step]]) / 8);
      const row = layout.rows[route[step]];
      gaps[row] = Math.max(gaps[row], gap);
    });
  }
  let top = start;
  return heights.map((height, row) => {
    const band = { top, bottom: top + height };
    top = band.bottom + gaps[row];
    return band;
  });
}
