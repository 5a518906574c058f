// What a click on the drawing does.

import { drawnArrows } from "./canvas.js";
import { canvas } from "./dom.js";
import { wasDragged } from "./gestures.js";
import { toggle } from "./groups.js";
import { boxes } from "./model.js";
import { reveal, select } from "./selection.js";
import { followArrow } from "./walk.js";

// The first click of two may move things under the pointer, so it decides for both.
let clickedBox = null;

// An arrow runs under the frames of open groups, which must not take its clicks.
function arrowAt({ target, clientX, clientY }) {
  if (!target.matches(".open > .frame, .arrow *")) return undefined;
  const under = document.elementsFromPoint(clientX, clientY);
  const part = [".shaft, .tip", ".halo"].flatMap((parts) => under.filter((e) => e.matches(parts)))[0];
  return drawnArrows.get(part?.parentNode);
}

canvas.addEventListener("click", (event) => {
  if (wasDragged || event.detail > 1) return;
  const box = boxes[event.target.closest("[data-box]")?.dataset.box] ?? null;
  const arrow = arrowAt(event);
  clickedBox = null;
  if (arrow) followArrow(arrow);
  else if (event.target.closest(".signpost")) reveal(box);
  else if (event.target.closest(".toggle")) toggle(box);
  else select((clickedBox = box));
});

canvas.addEventListener("dblclick", () => toggle(clickedBox));
