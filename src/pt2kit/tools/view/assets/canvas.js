// Draws the boxes that are in sight as SVG. What is folded costs nothing.

const drawn = { boxes: new Map(), arrows: [] };

function shape(parent, tag, attributes, text) {
  const made = document.createElementNS(canvas.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  if (text !== undefined) made.textContent = text;
  parent.append(made);
  return made;
}

function draw() {
  drawn.boxes.clear();
  drawn.arrows = [];
  world.replaceChildren();
  root.isOpen = isGroup(root);
  measure(root, 0);
  if (root.isOpen) drawContent(world, root);
}

// An arrow into an open group shows through its fill, and passes behind its heading.
function drawContent(parent, group) {
  const below = shape(parent, "g", {});
  for (const arrow of arrows(group)) drawArrow(below, arrow);
  for (const child of group.children) drawBox(parent, child);
}

function drawArrow(parent, { values, path, to }) {
  const isSize = !values.some((value) => value.isTensor);
  const made = shape(parent, "g", { class: isSize ? "arrow size" : "arrow" });
  shape(made, "path", { d: path });
  shape(made, "path", { d: `M${to.x} ${to.y}l-3.5 -7h7z`, class: "tip" });
  const names = values.slice(0, 12).map((value) => `${value.name}: ${value.type}`);
  shape(made, "title", {}, names.join("\n"));
  drawn.arrows.push({ made, values });
}

function drawBox(parent, box) {
  const { width, height } = box;
  const state = isGroup(box) ? (box.isOpen ? "group open" : "group folded") : "leaf";
  const made = shape(parent, "g", {
    class: `box ${box.kind} ${state} ${tone(box)}`,
    transform: `translate(${box.x} ${box.y})`,
    "data-box": box.id,
  });
  drawn.boxes.set(box, made);
  const rx = { port: 9, input: 14, output: 14 }[box.kind] ?? 7;
  if (box.kind === "repeat" && !box.isOpen) {
    for (const by of [8, 4]) shape(made, "rect", { class: "pile", x: by, y: by, width, height, rx });
  }
  shape(made, "rect", { class: "frame", width, height, rx });
  if (box.kind === "port") {
    shape(made, "text", { x: width / 2, y: 13 }, box.heading);
    return;
  }
  if (box.isOpen) {
    drawContent(made, box);
    shape(made, "rect", { class: "tab", x: 4, y: 3, width: headerWidth(box) - 8, height: 23, rx: 5 });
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
function paintSelection(selected) {
  const flowing = new Set([...(selected?.reads ?? []), ...(selected?.defines ?? [])]);
  const near = new Set(selected ? neighbours(selected).flat().map(standIn) : []);
  const chosen = selected && standIn(selected);
  for (const [box, made] of drawn.boxes) {
    made.classList.toggle("selected", box === chosen);
    made.classList.toggle("near", box !== chosen && near.has(box));
  }
  for (const { made, values } of drawn.arrows) {
    const isSelected = values.some((value) => flowing.has(value));
    made.classList.toggle("selected", isSelected);
    if (isSelected) made.parentNode.append(made); // above those that share its end
  }
}

// The nodes that a box reads from, and those that read from it.
function neighbours(box) {
  const outside = (other) => other && !ancestors(other).includes(box);
  const tensorsFirst = [...box.reads].sort((a, b) => b.isTensor - a.isTensor);
  return [
    tensorsFirst.map((value) => value.producer).filter(outside),
    box.defines.flatMap((value) => value.users).filter(outside),
  ];
}

// Marks what a search found. A folded group shows how many matches it hides.
function paintMatches(matches) {
  for (const badge of world.querySelectorAll(".badge")) badge.remove();
  const counts = groupBy(matches, standIn);
  for (const [box, made] of drawn.boxes) {
    made.classList.toggle("match", counts.has(box));
    const hidden = counts.get(box)?.filter((match) => match !== box).length;
    if (!hidden) continue;
    const width = 12 + 6.7 * String(hidden).length;
    const badge = shape(made, "g", { class: "badge", transform: `translate(${box.width} 0)` });
    shape(badge, "rect", { x: -width / 2, y: -9, width, height: 18, rx: 9 });
    shape(badge, "text", { y: 4 }, hidden);
  }
}

// The open groups around the top of the window, whose own headings are out of sight.
function groupsInView() {
  const x = (canvas.getBoundingClientRect().width / 2 - camera.x) / camera.scale;
  const y = -camera.y / camera.scale;
  const covers = (box) => {
    const place = bounds(box);
    const across = x > place.x && x < place.x + place.width;
    return across && y > place.y + HEADER / 2 && y < place.y + place.height - HEADER;
  };
  const found = [];
  let group = root;
  while ((group = group.children.find((box) => box.isOpen && covers(box)))) found.push(group);
  return found;
}
