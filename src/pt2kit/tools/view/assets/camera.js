// Which part of the drawing the window shows. Some box is always in it.

import { HEADER, isSolid, middleX, middleY, shown } from "./arrange.js";
import { canvas } from "./dom.js";
import { clamp, least } from "./lists.js";
import { root } from "./model.js";

export const READABLE_SCALE = 0.8;
export const LEGIBLE_SCALE = 0.4;
const LARGEST_SCALE = 3;
const BORDER = 24;
const CLEARANCE = 44; // keeps a box from under the trail and the notice
const FLIGHT_MILLISECONDS = 280;

// Decisions are made on `camera`. `lens` is what is on screen, and trails it in a flight.
export const camera = { x: 0, y: 0, scale: 1 };
export const lens = { ...camera };
export const view = { width: 0, height: 0 };
export const moveListeners = [];
const world = document.getElementById("world");
let flight = 0;
let overshoot = { x: 0, y: 0 };

function look(pose) {
  Object.assign(lens, pose);
  world.setAttribute("transform", `translate(${lens.x} ${lens.y}) scale(${lens.scale})`);
  for (const listener of moveListeners) listener();
}

function aim(pose) {
  cancelAnimationFrame(flight);
  overshoot = { x: 0, y: 0 };
  Object.assign(camera, withSomeBox({ ...camera, ...pose }));
}

export function jump(pose) {
  aim(pose);
  look(camera);
}

export function fly(pose) {
  if (matchMedia("(prefers-reduced-motion: reduce)").matches) return jump(pose);
  aim(pose);
  const [start, began] = [{ ...lens }, performance.now()];
  const frame = () => {
    const done = 1 - (1 - Math.min(1, (performance.now() - began) / FLIGHT_MILLISECONDS)) ** 3;
    const mix = (key) => start[key] + (camera[key] - start[key]) * done;
    look({ x: mix("x"), y: mix("y"), scale: mix("scale") });
    if (done < 1) flight = requestAnimationFrame(frame);
  };
  frame();
}

// The part of a pan that was refused still counts while the reader goes on the same way,
// so that a gap wider than the window can be crossed.
export function pan(across, down) {
  const onward = (step, refused) => step + (step * refused > 0 ? refused : 0);
  const wanted = { x: camera.x + onward(across, overshoot.x), y: camera.y + onward(down, overshoot.y) };
  // Not past the drawing, though: from far off, the nearest box would be any of them.
  wanted.x = clamp(wanted.x, -root.width * camera.scale, view.width);
  wanted.y = clamp(wanted.y, -root.height * camera.scale, view.height);
  jump(wanted);
  overshoot = { x: wanted.x - camera.x, y: wanted.y - camera.y };
}

// The pose in which the point (x, y) of the window stays where it is.
export function zoomed(factor, x, y) {
  const smallest = Math.min(camera.scale, whole().scale, LEGIBLE_SCALE);
  const scale = clamp(camera.scale * factor, smallest, LARGEST_SCALE);
  const change = scale / camera.scale;
  return { x: x - (x - camera.x) * change, y: y - (y - camera.y) * change, scale };
}

// The pose that shows the whole drawing, or its top if that would be below `smallest`.
export function whole(smallest = 0) {
  const room = (size) => Math.max(size / 2, size - 2 * BORDER, 1);
  const fitting = Math.min(1.15, room(view.width) / root.width, room(view.height) / root.height);
  const scale = Math.max(smallest, fitting);
  const y = Math.max(BORDER, (view.height - root.height * scale) / 2);
  return { x: (view.width - root.width * scale) / 2, y, scale };
}

// Where a box, or any rectangle of the drawing, lies in the window.
export function onScreen({ left, top, width, height }, { x, y, scale } = camera) {
  return { left: x + left * scale, top: y + top * scale, width: width * scale, height: height * scale };
}

export function touchesView({ left, top, width, height }, beyond = 0) {
  const isAcross = left < view.width + beyond && left + width > -beyond;
  return isAcross && top < view.height + beyond && top + height > -beyond;
}

// What must be in view for a box to count as seen. Of a large open group, that is its top.
export function handle(box, scale = camera.scale) {
  const fits = (size) => box[size] * scale <= view[size] - 2 * CLEARANCE;
  if (!box.isOpen || (fits("width") && fits("height"))) return box;
  const height = Math.min(box.height, 3 * HEADER);
  if (fits("width")) return { left: box.left, top: box.top, width: box.width, height };
  const first = least(box.children, (child) => child.top + (child.isOpen ? HEADER : 0));
  return { left: middleX(first) - HEADER, top: box.top, width: 2 * HEADER, height };
}

export function isInView(box, margin = 0) {
  const { x, y } = shiftToShow(handle(box), camera, margin);
  return Math.hypot(x, y) < 0.5;
}

// The pose nearest to `pose` that shows the box.
export function showing(box, pose = camera, margin = CLEARANCE) {
  const { x, y } = shiftToShow(handle(box, pose.scale), pose, margin);
  return { x: pose.x + x, y: pose.y + y, scale: pose.scale };
}

// A box that is close slides in, so that the reader still sees where they came from.
export function bringIntoView(box) {
  const isLegible = camera.scale >= LEGIBLE_SCALE;
  if (isLegible && isInView(box, CLEARANCE)) return;
  if (isLegible && touchesView(onScreen(handle(box)), view.height / 2)) {
    return fly(showing(box, camera, Math.min(view.width, view.height) / 5));
  }
  const scale = isLegible ? camera.scale : READABLE_SCALE;
  const part = handle(box, scale);
  const down = view.height * (part === box ? 0.5 : 0.2);
  const centred = { x: view.width / 2 - middleX(part) * scale, y: down - middleY(part) * scale, scale };
  fly(showing(box, centred));
}

// The middle of the window stays its middle, and `kept` stays in it if it was.
export function measureWindow(kept) {
  const { width, height } = canvas.getBoundingClientRect();
  const wasInView = kept && touchesView(onScreen(handle(kept)));
  const pose = { ...camera, x: camera.x + (width - view.width) / 2 };
  if (width === view.width && height === view.height) return;
  Object.assign(view, { width, height });
  jump(wasInView ? showing(kept, pose) : pose);
}

function shiftToShow(part, pose, margin) {
  const { left, top, width, height } = onScreen(part, pose);
  const along = (start, length, size) => {
    const spare = clamp((size - length) / 2, 0, margin);
    const [toStart, toEnd] = [spare - start, size - spare - start - length];
    return clamp(0, Math.min(toStart, toEnd), Math.max(toStart, toEnd));
  };
  return { x: along(left, width, view.width), y: along(top, height, view.height) };
}

// A graph is read downward, so the camera rather slides sideways than refuses to scroll.
function withSomeBox(pose) {
  const nearest = least(shown.filter(isSolid), (box) => {
    const { x, y } = shiftToShow(box, pose, BORDER);
    return Math.hypot(x, 4 * y);
  });
  return nearest ? showing(nearest, pose, BORDER) : pose;
}
