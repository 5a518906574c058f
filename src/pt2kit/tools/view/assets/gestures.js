// Panning and zooming by pointer, wheel and touch.

import { jump, pan, zoomed } from "./camera.js";
import { canvas } from "./dom.js";
import { clamp } from "./lists.js";

// Whether the last press moved, and so is no click.
export let wasDragged = false;
const pointers = new Map();

function zoomAt(factor, { clientX, clientY }) {
  const { left, top } = canvas.getBoundingClientRect();
  jump(zoomed(factor, clientX - left, clientY - top));
}

canvas.addEventListener("wheel", (event) => {
  event.preventDefault();
  const unit = event.deltaMode ? 24 : 1;
  const [across, down] = [event.deltaX * unit, event.deltaY * unit];
  if (event.ctrlKey || event.metaKey) zoomAt(Math.exp(-clamp(down, -30, 30) / 120), event);
  else if (event.shiftKey) pan(-across - down, 0);
  else pan(-across, -down);
}, { passive: false });

canvas.addEventListener("pointerdown", (event) => {
  if (event.button > 1) return;
  pointers.set(event.pointerId, event);
  wasDragged = false;
});

addEventListener("pointermove", (event) => {
  const last = pointers.get(event.pointerId);
  if (!last) return;
  const distance = (a, b) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);
  if (!wasDragged && distance(event, last) < 4) return;
  wasDragged = true;
  pointers.set(event.pointerId, event);
  const other = [...pointers.values()].find((each) => each !== event);
  if (other) zoomAt((distance(event, other) + 1) / (distance(last, other) + 1), other);
  else pan(event.clientX - last.clientX, event.clientY - last.clientY);
});

for (const type of ["pointerup", "pointercancel"]) {
  addEventListener(type, (event) => pointers.delete(event.pointerId));
}
