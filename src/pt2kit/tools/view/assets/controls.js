// The toolbar and the keyboard.

import { middleX, middleY } from "./arrange.js";
import {
  READABLE_SCALE, fly, handle, jump, onScreen, showing, touchesView, view, whole, zoomed,
} from "./camera.js";
import { canvas } from "./dom.js";
import { foldAll, openLevel, toggle } from "./groups.js";
import { notify } from "./notice.js";
import { clearSearch, searchField, stepThroughMatches } from "./search.js";
import { reveal, select, selected } from "./selection.js";
import { walkDown, walkIn, walkLeft, walkOut, walkRight, walkUp } from "./walk.js";

// About the selection, unless the reader has panned away from it.
function zoom(factor) {
  const place = selected && onScreen(handle(selected));
  if (!place || !touchesView(place)) return jump(zoomed(factor, view.width / 2, view.height / 2));
  jump(showing(selected, zoomed(factor, middleX(place), middleY(place))));
}

const commands = {
  home() {
    select(null);
    fly(whole(READABLE_SCALE));
  },
  fold: foldAll,
  unfold: openLevel,
  "zoom-in": () => zoom(1.25),
  "zoom-out": () => zoom(0.8),
  fit() {
    notify();
    fly(whole());
  },
};
for (const [id, command] of Object.entries(commands)) {
  document.getElementById(id).addEventListener("click", command);
}

const keys = new Map([
  ["/", () => { searchField.focus(); searchField.select(); }],
  ["n", () => stepThroughMatches(1)],
  ["N", () => stepThroughMatches(-1)],
  ["f", commands.fit],
  ["s", () => selected && reveal(selected)],
  ["+", commands["zoom-in"]],
  ["=", commands["zoom-in"]],
  ["-", commands["zoom-out"]],
  ["Enter", () => toggle(selected)],
  ["Escape", () => (selected ? select(null) : clearSearch())],
  ["ArrowUp", (event) => (event.shiftKey ? walkOut : walkUp)()],
  ["ArrowDown", (event) => (event.shiftKey ? walkIn : walkDown)()],
  ["ArrowLeft", walkLeft],
  ["ArrowRight", walkRight],
]);

// A button keeps the focus, and so Enter, only while the reader is there by the Tab key.
addEventListener("keydown", (event) => {
  const isTyping = event.target === searchField;
  const isPressing = event.key === "Enter" && event.target.matches("button, summary");
  if (isTyping || isPressing || event.ctrlKey || event.metaKey || event.altKey) return;
  if (!keys.has(event.key)) return;
  event.preventDefault();
  canvas.focus();
  keys.get(event.key)(event);
});

addEventListener("click", (event) => {
  const isByPointer = event.detail > 0;
  if (isByPointer && event.target.closest("button, summary, .found")) canvas.focus();
}, { capture: true });
