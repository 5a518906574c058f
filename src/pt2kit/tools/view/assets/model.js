// The boxes and values that page.py wrote, linked to each other.

const written = JSON.parse(document.getElementById("data").text);
export const boxes = readBoxes(written);
export const shortDtypes = new Map(written.dtypes); // by torch's names for them
export const root = boxes[0];
const backends = [...new Set(boxes.map((box) => box.backend).filter(Boolean))];

function readBoxes(data) {
  const text = (number) => data.texts[number];
  const values = data.values.map((entry) => {
    const [name, type, layout, weight] = entry.slice(0, 4).map(text);
    const [isTensor, elements] = entry.slice(4);
    // Inlets and outlets are the inputs and outputs of subgraphs that stand for the value.
    const links = { producer: null, users: [], inlets: [], outlets: [] };
    return { name, type, layout, weight, isTensor, elements, ...links };
  });
  const value = (number) => values[number];
  const table = ([title, backend, ...rows]) => ({
    title: text(title),
    backend: text(backend),
    rows: rows.map(([target, shown, category, calls]) => (
      { target: text(target), title: text(shown), category: text(category), calls }
    )),
  });
  const all = data.boxes.map((entry, id) => {
    const [title, name, backend] = entry.text.map(text);
    const [heading, note, ...lines] = entry.label.map(text);
    return {
      id, title, name, backend, heading, note, lines,
      kind: entry.kind,
      category: entry.category ?? "",
      ownValues: entry.ownValues ?? false,
      operators: entry.operators ?? 0,
      facts: pairs((entry.facts ?? []).map(text)),
      reads: (entry.reads ?? []).map(value),
      defines: (entry.defines ?? []).map(value),
      outer: entry.outer && value(entry.outer[0]),
      takes: [], // the caller's values that enter a subgraph here
      gives: [], // and those that leave it here
      args: (entry.args ?? []).map(([key, shown, ...read]) => (
        { name: text(key), text: text(shown), values: read.map(value) }
      )),
      trace: entry.trace && data.traces[entry.trace[0]],
      tables: entry.tables?.map(table),
      unread: (entry.unread ?? []).map(text),
      layout: data.layouts[entry.layout],
      children: entry.children ?? [],
      parent: null,
      isOpen: false,
    };
  });
  for (const box of all) {
    box.children = box.children.map((id) => all[id]);
    for (const child of box.children) child.parent = box;
    if (!isNode(box)) continue;
    for (const read of box.reads) read.users.push(box);
    for (const defined of box.defines) defined.producer = box;
  }
  all.filter((box) => box.outer).forEach(linkToCaller);
  return all;
}

function linkToCaller(end) {
  const [ends, side] = end.kind === "input" ? ["inlets", "takes"] : ["outlets", "gives"];
  end.outer[ends].push(end);
  for (let box = end; !fact(box, "operator"); box = box.parent) box[side].push(end.outer);
}

function pairs(flat) {
  return flat.flatMap((key, index) => (index % 2 ? [] : [[key, flat[index + 1]]]));
}

export function isGroup(box) {
  return box.children.length > 0;
}

export function isPort(box) {
  return box.kind === "port";
}

// Whether the box is a node, input or output of the program, not a fold of ours.
export function isNode(box) {
  return !isPort(box) && (box.ownValues || !isGroup(box));
}

// Outermost first, without the root and without the box.
export function ancestors(box) {
  const found = [];
  for (let up = box.parent; up && up !== root; up = up.parent) found.unshift(up);
  return found;
}

export function isWithin(box, group) {
  while (box && box !== group) box = box.parent;
  return Boolean(box);
}

export function descendants(box, descend = isGroup) {
  const found = [];
  const pending = [...box.children].reverse();
  while (pending.length) {
    const next = pending.pop();
    found.push(next);
    if (descend(next)) pending.push(...[...next.children].reverse());
  }
  return found;
}

export function shownInside(group) {
  return descendants(group, (box) => box.isOpen);
}

// The box itself, or the folded group that hides it.
export function standIn(box) {
  return ancestors(box).find((group) => !group.isOpen) ?? box;
}

export function nameOf(box) {
  return (isNode(box) && fact(box, "operator") && !box.backend && box.name) || box.title;
}

// Inputs and outputs share their names with nodes and with those of other subgraphs.
export function mention(box) {
  if (box.kind !== "input" && box.kind !== "output") return nameOf(box);
  const graph = ancestors(box).findLast((group) => group.ownValues);
  return `the ${box.kind} ${box.title}${graph ? ` of ${graph.title}` : ""}`;
}

export function fact(box, key) {
  return box.facts.find(([name]) => name === key)?.[1] ?? "";
}

export function sourceOf(box) {
  return box.trace?.frames[box.trace.own];
}

// The backend that runs a node; "" for the CPU.
export function runner(box) {
  return ancestors(box).findLast((group) => group.backend)?.backend ?? "";
}

// The class that colours a box: its backend's, or that of its kind of work.
export function tone(box) {
  if (box.backend) return `backend-${backends.indexOf(box.backend) % 6}`;
  return `tone-${box.kind === "operator" ? box.category : box.kind}`;
}
