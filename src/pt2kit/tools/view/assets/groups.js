// Opening and folding.

import { isSolid, shown } from "./arrange.js";
import { READABLE_SCALE, bringIntoView, camera, isInView, jump, whole } from "./camera.js";
import { counted } from "./dom.js";
import { least } from "./lists.js";
import { boxes, descendants, isGroup, root, shownInside, standIn } from "./model.js";
import { notify } from "./notice.js";
import { redraw, reveal, select, selected } from "./selection.js";

const FIRST_BOXES = 36; // groups start open while no more than this are shown

export function toggle(box) {
  if (!box || !isGroup(box)) return;
  redraw(() => { box.isOpen = !box.isOpen; }, box);
  reveal(box);
}

export function openInside(box) {
  redraw(() => [box, ...descendants(box)].forEach((each) => { each.isOpen = isGroup(each); }), box);
  reveal(box);
}

export function openLevel() {
  const folded = shown.filter(isFolded);
  if (!folded.length) return notify("Every group is open.");
  changeEverywhere(() => folded.forEach((box) => { box.isOpen = true; }));
  const left = shown.filter(isFolded).length;
  const rest = left ? `${counted(left, "group")} inside can still be opened.` : "Every group is open.";
  notify(`Opened ${counted(folded.length, "group")}. ${rest}`);
}

export function foldAll() {
  changeEverywhere(() => boxes.forEach((box) => { box.isOpen = false; }));
}

// A small program starts open. A large one starts as its outline: only a wrapper, which
// holds nearly all of the program, is opened.
export function openAtFirst() {
  const isSmall = boxes.length <= FIRST_BOXES;
  const isWrapper = (box) => box.kind !== "repeat" && box.operators > 0.6 * root.operators;
  for (;;) {
    const sofar = shownInside(root);
    const next = sofar.find((box) => (
      isFolded(box) && (isSmall || isWrapper(box)) && sofar.length + box.children.length <= FIRST_BOXES
    ));
    if (!next) return;
    next.isOpen = true;
  }
}

export function topmostInView() {
  return least(shown.filter((box) => isSolid(box) && isInView(box)), (box) => box.top);
}

function isFolded(box) {
  return isGroup(box) && !box.isOpen;
}

// The reader stays with the selection, or else with what they were looking at.
function changeEverywhere(change) {
  const isAtTop = camera.y >= 0;
  redraw(change, selected ?? topmostInView() ?? root);
  select(selected && standIn(selected));
  const outline = whole(READABLE_SCALE);
  const isAllReadable = whole().scale >= READABLE_SCALE;
  if (isAllReadable || (isAtTop && !selected)) jump(outline);
  else if (selected) bringIntoView(selected);
}
