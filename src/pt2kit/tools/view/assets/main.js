// What the reader can do: select, open, fold and walk the graph.

const FIRST_BOXES = 36; // groups start open while no more than this are in sight
const MOST_BOXES = 4000; // one command stops opening groups here, to stay quick
const trail = document.getElementById("trail");
let selected = null;
let wasToggled = false;

function select(box) {
  selected = box;
  paintSelection(box);
  showPanel(box ?? root);
  try {
    history.replaceState(null, "", box ? `#${box.id}` : location.href.split("#")[0]);
  } catch {
    // A sandboxed frame, as in a notebook, may not change its address.
  }
}

// Draws again after `change`, with the top of `fixed` staying where it is on screen.
function redraw(change, fixed) {
  const before = fixed && bounds(fixed);
  change();
  draw();
  paintMatches(search.matches);
  paintSelection(selected);
  if (!fixed) return;
  const after = bounds(fixed);
  const across = before.x + before.width / 2 - after.x - after.width / 2;
  const down = before.y - after.y;
  jump({ x: camera.x + across * camera.scale, y: camera.y + down * camera.scale });
}

function reveal(box) {
  const shown = standIn(box);
  if (shown !== box) redraw(() => ancestors(box).forEach((group) => { group.isOpen = true; }), shown);
  select(box);
  bringIntoView(box);
}

function toggle(box) {
  if (!box || !isGroup(box)) return;
  if (standIn(box) !== box) reveal(box);
  redraw(() => { box.isOpen = !box.isOpen; }, box);
  select(box);
  if (!box.isOpen) bringIntoView(box);
}

// Opens a level of the groups inside `group` that `wanted` accepts, if it fits in `most`.
function openLevel(group, most, wanted = isGroup) {
  const shown = descendants(group, (box) => box.isOpen);
  let room = most - shown.length;
  const opened = shown.filter((box) => {
    if (box.isOpen || !wanted(box) || box.children.length > room) return false;
    room -= box.children.length;
    return true;
  });
  for (const box of opened) box.isOpen = true;
  return opened.length > 0;
}

function openInside(box) {
  if (standIn(box) !== box) reveal(box);
  redraw(() => {
    box.isOpen = true;
    while (openLevel(box, MOST_BOXES));
  }, box);
  select(box);
}

// A small program starts open. A large one starts as its outline: only a wrapper, which
// holds nearly all of the program, is opened.
function openAtFirst() {
  const isSmall = boxes.length <= FIRST_BOXES;
  const isWrapper = (box) => box.kind !== "repeat" && box.operators > 0.6 * root.operators;
  while (openLevel(root, FIRST_BOXES, (box) => isGroup(box) && (isSmall || isWrapper(box))));
}

function step(direction) {
  if (!selected) return isGroup(root) && reveal(root.children[0]);
  const [producers, users] = neighbours(selected);
  const siblings = selected.parent.children.filter((box) => box.kind !== "port");
  const beside = (offset) => siblings[siblings.indexOf(selected) + offset];
  const next = { Up: producers[0], Down: users[0], Left: beside(-1), Right: beside(1) }[direction];
  if (next) reveal(standIn(next));
}

function fit(least = SMALLEST_SCALE) {
  return framing(root, least, 1.15);
}

function changeAll(change) {
  redraw(change);
  select(selected && standIn(selected));
  jump(selected ? framing(selected, READABLE_SCALE) : fit(READABLE_SCALE));
}

function boxAt(event) {
  return boxes[event.target.closest("[data-box]")?.dataset.box] ?? null;
}

function followAddress() {
  const box = /^#[1-9]\d*$/.test(location.hash) && boxes[location.hash.slice(1)];
  if (box) reveal(box);
  else select(null);
}

canvas.addEventListener("click", (event) => {
  // The first click of two may already have moved things under the pointer.
  if (camera.wasDragged || event.detail > 1) return;
  wasToggled = Boolean(event.target.closest(".toggle"));
  (wasToggled ? toggle : select)(boxAt(event));
});
canvas.addEventListener("dblclick", (event) => wasToggled || toggle(boxAt(event)));

const commands = {
  home: () => { select(null); fly(fit(READABLE_SCALE)); },
  fold: () => changeAll(() => boxes.forEach((box) => { box.isOpen = false; })),
  unfold: () => changeAll(() => openLevel(root, MOST_BOXES)),
  "zoom-in": () => zoom(1.25),
  "zoom-out": () => zoom(0.8),
  fit: () => fly(fit()),
};
for (const [id, command] of Object.entries(commands)) {
  document.getElementById(id).addEventListener("click", command);
}

const keys = new Map([
  ["/", () => searchField.select()],
  ["f", commands.fit],
  ["+", commands["zoom-in"]],
  ["=", commands["zoom-in"]],
  ["-", commands["zoom-out"]],
  ["n", () => { goToMatch(search.cursor + 1); results.hidden = true; }],
  ["Enter", () => toggle(selected)],
  ["Escape", () => select(null)],
  ...["Up", "Down", "Left", "Right"].map((way) => [`Arrow${way}`, () => step(way)]),
]);
addEventListener("keydown", (event) => {
  const isTyping = event.target === searchField;
  const isPressing = event.key === "Enter" && event.target.matches("button, summary");
  if (isTyping || isPressing || event.ctrlKey || event.metaKey || event.altKey) return;
  if (!keys.has(event.key)) return;
  event.preventDefault();
  keys.get(event.key)();
});
addEventListener("hashchange", followAddress);

camera.onMove = () => {
  const groups = groupsInView();
  trail.hidden = !groups.length;
  trail.replaceChildren(crumbs(groups));
};

openAtFirst();
draw();
jump(fit(READABLE_SCALE));
followAddress();
