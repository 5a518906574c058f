// The open groups around the top of the window, whose own headings are out of sight.

import { HEADER } from "./arrange.js";
import { lens, moveListeners, view } from "./camera.js";
import { root } from "./model.js";
import { crumbs } from "./rows.js";

const trail = document.getElementById("trail");

moveListeners.push(() => {
  const [x, y] = [(view.width / 2 - lens.x) / lens.scale, -lens.y / lens.scale];
  const covers = ({ isOpen, left, top, width, height }) => (
    isOpen && x > left && x < left + width && y > top + HEADER / 2 && y < top + height - HEADER
  );
  const around = [];
  for (let box = root.children.find(covers); box; box = box.children.find(covers)) around.push(box);
  trail.hidden = !around.length;
  trail.replaceChildren(crumbs(around));
});
