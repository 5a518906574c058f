// Graphviz laid out each group with its children folded. Opening a child keeps that
// order, and only pushes rows and columns apart to make room.

const LINE = 15;
const ROW_GAP = 30;
const COLUMN_GAP = 18;
const MARGIN = 16;
const HEADER = 40;

// Sets width and height on a box, and x and y, from its corner, on all inside it.
function measure(box, foldedWidth) {
  box.width = foldedWidth;
  box.height = box.kind === "port" ? 18 : 28 + LINE * box.lines.length;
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
    child.y = (band.top + band.bottom - child.height) / 2;
  });
}

function headerWidth(box) {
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

function groupBy(items, key) {
  const groups = new Map();
  for (const item of items) {
    if (!groups.has(key(item))) groups.set(key(item), []);
    groups.get(key(item)).push(item);
  }
  return groups;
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

// The arrows inside an open group, each with its values and its SVG path.
function arrows(group) {
  return group.layout.routes.flatMap((route) => {
    const [tail, head] = [route[0], route.at(-1)].map((slot) => group.children[slot]);
    const read = new Set(head.reads);
    const carried = tail.defines.filter((value) => read.has(value));
    const ends = (value) => [port(tail, "reads", value), port(head, "defines", value)];
    const bundles = groupBy(carried, (value) => ends(value).map((end) => end?.id).join());
    return [...bundles.values()].map((bundle) => {
      const [exit, entry] = ends(bundle[0]);
      const from = anchor(tail, exit, 1);
      const to = anchor(head, entry, 0);
      return { values: bundle, to, path: routePath(group, route, from, to) };
    });
  });
}

function port(box, side, value) {
  if (!box.isOpen) return undefined;
  return box.children.find((child) => child.kind === "port" && child[side][0] === value);
}

// The middle of the top (side 0) or bottom (side 1) of a box, or of a port inside it.
function anchor(box, inner, side) {
  const x = box.x + (inner ? inner.x + inner.width / 2 : box.width / 2);
  const y = box.y + (inner ? inner.y + side * inner.height : side * box.height);
  return { x, y };
}

// Straight down through each row, and a curve across each gap.
function routePath({ layout, bands, centres }, route, from, to) {
  let path = `M${from.x} ${from.y}`;
  let x = from.x;
  route.slice(1).forEach((slot, step) => {
    const start = bands[layout.rows[route[step]]].bottom;
    const isLast = step === route.length - 2;
    const end = bands[layout.rows[slot]].top - (isLast ? 6 : 0);
    const next = isLast ? to.x : centres[slot];
    const middle = (start + end) / 2;
    path += `V${start}C${x} ${middle} ${next} ${middle} ${next} ${end}`;
    x = next;
  });
  return `${path}V${to.y - 1}`;
}

// Where a visible box lies on the whole drawing.
function bounds(box) {
  const place = { x: 0, y: 0, width: box.width, height: box.height };
  for (let up = box; up !== root; up = up.parent) {
    place.x += up.x;
    place.y += up.y;
  }
  return place;
}
