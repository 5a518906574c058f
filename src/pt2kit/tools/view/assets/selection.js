// The selected box, which is never hidden, and its place in the browser's history.

import { arrange, middleX } from "./arrange.js";
import { bringIntoView, camera, jump } from "./camera.js";
import { clearCanvas, paintSelection } from "./canvas.js";
import { ancestors, boxes, standIn } from "./model.js";
import { notify } from "./notice.js";

export let selected = null;
export const selectionListeners = [];
let isKeyHeld = false;

export function select(box) {
  if (box !== boxInAddress()) record(box);
  selected = box;
  notify();
  paintSelection(box);
  for (const listener of selectionListeners) listener();
}

// Selects a box wherever it is: opens the groups around it, and moves the camera there.
export function reveal(box) {
  const cover = standIn(box);
  if (cover !== box) redraw(() => ancestors(box).forEach((group) => { group.isOpen = true; }), cover);
  select(box);
  bringIntoView(box);
}

// Draws again after `change` opened or folded groups. The top of `fixed`, or of the group
// that now hides it, stays where it is on screen.
export function redraw(change, fixed) {
  const [x, y] = [middleX(fixed), fixed.top];
  change();
  arrange();
  clearCanvas();
  const now = standIn(fixed);
  jump({ x: camera.x + (x - middleX(now)) * camera.scale, y: camera.y + (y - now.top) * camera.scale });
}

export function followAddress() {
  const box = boxInAddress();
  if (box) reveal(box);
  else select(null);
}

function boxInAddress() {
  return (/^#[1-9]\d*$/.test(location.hash) && boxes[location.hash.slice(1)]) || null;
}

// A key that is held down leaves one entry, not dozens.
function record(box) {
  const address = box ? `#${box.id}` : location.href.split("#")[0];
  try {
    history[isKeyHeld ? "replaceState" : "pushState"](null, "", address);
  } catch {
    // A sandboxed frame, as in a notebook, may not change its address.
  }
}

addEventListener("popstate", followAddress);
for (const type of ["keydown", "keyup", "pointerdown"]) {
  addEventListener(type, (event) => { isKeyHeld = event.repeat; }, { capture: true });
}
