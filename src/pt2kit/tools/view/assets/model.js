"use strict";
// The boxes and values that page.py wrote, linked to each other.

const boxes = readBoxes(JSON.parse(document.getElementById("data").text));
const root = boxes[0];
const backends = [...new Set(boxes.map((box) => box.backend).filter(Boolean))];

function readBoxes(data) {
  const text = (number) => data.texts[number];
  const values = data.values.map((entry) => {
    const [name, type, layout, weight] = entry.slice(0, 4).map(text);
    const [isTensor, elements] = entry.slice(4);
    return { name, type, layout, weight, isTensor, elements, producer: null, users: [] };
  });
  const value = (number) => values[number];
  const boxes = data.boxes.map((entry, id) => {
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
      args: (entry.args ?? []).map(([key, shown, ...read]) => (
        { name: text(key), text: text(shown), values: read.map(value) }
      )),
      trace: entry.trace && data.traces[entry.trace[0]],
      layout: data.layouts[entry.layout],
      children: entry.children ?? [],
      parent: null,
      isOpen: false,
    };
  });
  for (const box of boxes) {
    box.children = box.children.map((id) => boxes[id]);
    for (const child of box.children) child.parent = box;
    if (!isNode(box)) continue;
    for (const read of box.reads) read.users.push(box);
    for (const defined of box.defines) defined.producer = box;
  }
  return boxes;
}

function pairs(flat) {
  return flat.flatMap((key, index) => (index % 2 ? [] : [[key, flat[index + 1]]]));
}

function isGroup(box) {
  return box.children.length > 0;
}

// Whether the box is a node, input or output of the program, not a fold of ours.
function isNode(box) {
  return box.kind !== "port" && (box.ownValues || !isGroup(box));
}

// Outermost first, without the root and without the box.
function ancestors(box) {
  const found = [];
  for (let up = box.parent; up && up !== root; up = up.parent) found.unshift(up);
  return found;
}

function descendants(box, descend = isGroup) {
  const found = [];
  const pending = [...box.children].reverse();
  while (pending.length) {
    const next = pending.pop();
    found.push(next);
    if (descend(next)) pending.push(...[...next.children].reverse());
  }
  return found;
}

// The box itself, or the folded group that hides it.
function standIn(box) {
  return ancestors(box).find((group) => !group.isOpen) ?? box;
}

function fact(box, key) {
  return box.facts.find(([name]) => name === key)?.[1] ?? "";
}

function sourceOf(box) {
  return box.trace?.frames[box.trace.own];
}

// The class that colours a box: its backend's, or that of its kind of work.
function tone(box) {
  if (box.backend) return `backend-${backends.indexOf(box.backend) % 6}`;
  return `tone-${box.kind === "operator" ? box.category : box.kind}`;
}

// Text from the file reaches the page only through here and `shape`, as text nodes.
function element(tag, className, ...content) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...content.filter(Boolean));
  return made;
}
