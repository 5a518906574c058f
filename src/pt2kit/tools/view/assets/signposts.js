// Labels that keep their size: on the selection when it is too small or too far off to be
// seen, and on the groups when their own headings are.

import { middleX, middleY } from "./arrange.js";
import { LEGIBLE_SCALE, handle, lens, moveListeners, onScreen, touchesView, view } from "./camera.js";
import { canvas, shape } from "./dom.js";
import { clamp } from "./lists.js";
import { isGroup, isPort, nameOf, root } from "./model.js";
import { selected, selectionListeners } from "./selection.js";

const FAR_SCALE = 0.3;
const POST_HEIGHT = 20;
const POST_GAP = 4;
const MOST_POSTS = 60;
const EDGE = 56; // how far inside the window a selection outside it is marked
const posts = document.getElementById("signposts");

function drawSignposts() {
  posts.replaceChildren();
  canvas.classList.toggle("far", lens.scale < FAR_SCALE);
  const taken = selected ? markSelection(selected) : [];
  if (lens.scale >= FAR_SCALE) return;
  for (const box of landmarks()) {
    if (taken.length >= MOST_POSTS) return;
    const post = freePost(box, taken);
    if (!post || (box.kind === "operator" && hidesABox(post))) continue;
    taken.push(post);
    drawPost(box, post, "signpost");
  }
}

// What is worth a label, the most telling first: inputs and outputs, groups, single nodes.
function landmarks() {
  const found = [];
  const pending = [...root.children];
  for (const box of pending) {
    const place = onScreen(box, lens);
    if (!touchesView(place) || isPort(box)) continue;
    if (box.isOpen && place.height > 8 * POST_HEIGHT) pending.push(...box.children);
    if (box !== selected && (isGroup(box) || box.parent === root)) found.push(box);
  }
  const rank = (box) => (box.kind === "operator" ? 2 : +isGroup(box));
  return found.sort((a, b) => rank(a) - rank(b));
}

// The highest place beside a box that is in view and has no label yet.
function freePost(box, taken) {
  const { left, top, width, height } = onScreen(box, lens);
  const bottom = Math.min(top + height, view.height - POST_HEIGHT);
  for (let y = Math.max(0, top); y <= bottom; y += POST_HEIGHT / 4) {
    const post = postAt(left + width + 6, y + POST_HEIGHT / 2, box.heading);
    if (!taken.some((other) => overlap(post, other, POST_GAP))) return post;
  }
  return undefined;
}

function hidesABox(post) {
  return root.children.some((box) => overlap(post, onScreen(box, lens)));
}

function markSelection(box) {
  const place = onScreen(handle(box, lens.scale), lens);
  const isOutside = !touchesView(place, -8);
  if (!isOutside && lens.scale >= LEGIBLE_SCALE) return [];
  const [x, y] = [middleX(place), middleY(place)];
  const inset = isOutside ? EDGE : 0;
  const [cx, cy] = [clamp(x, inset, view.width - inset), clamp(y, inset, view.height - inset)];
  const [across, down] = [x - cx, y - cy];
  const way = Math.abs(across) > Math.abs(down) ? "←→"[+(across > 0)] : "↑↓"[+(down > 0)];
  const name = nameOf(box).length > box.heading.length + 16 ? box.heading : nameOf(box);
  const beside = cx + Math.max(14, place.width / 2 + 6);
  const post = isOutside ? postAt(cx - EDGE / 2, cy, `${way} ${name}`) : postAt(beside, cy, name);
  const made = drawPost(box, post, "signpost marker");
  if (!isOutside && place.width < 24) shape(made, "circle", { cx, cy, r: 9 });
  shape(made, "title", {}, "Go to the selection (s)");
  return [post];
}

function postAt(x, y, text) {
  const width = 6.7 * text.length + 14;
  const left = clamp(x, 0, view.width - width - 8);
  return { left, top: y - POST_HEIGHT / 2, width, height: POST_HEIGHT, text };
}

function overlap(a, b, gap = 0) {
  const isAcross = a.left < b.left + b.width && b.left < a.left + a.width;
  return isAcross && a.top < b.top + b.height + gap && b.top < a.top + a.height + gap;
}

function drawPost(box, { left, top, width, height, text }, className) {
  const made = shape(posts, "g", { class: className, "data-box": box.id });
  shape(made, "rect", { x: left, y: top, width, height, rx: 5 });
  shape(made, "text", { x: left + 7, y: top + 14 }, text);
  return made;
}

moveListeners.push(drawSignposts);
selectionListeners.push(drawSignposts);
