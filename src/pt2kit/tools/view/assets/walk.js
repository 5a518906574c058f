// Going from box to box, along the arrows and across the rows of the picture.

import { isSolid, middleX, middleY } from "./arrange.js";
import { bypass } from "./arrows.js";
import { inflow, isBeyond, outflow, producers, producersOf, users, usersOf } from "./flow.js";
import { toggle, topmostInView } from "./groups.js";
import { groupBy, least } from "./lists.js";
import { isGroup, isPort, isWithin, mention, nameOf, root, shownInside, standIn } from "./model.js";
import { notify } from "./notice.js";
import { reveal, selected, selectionListeners } from "./selection.js";

const [BACKWARD, FORWARD] = [-1, 1];

// The last step up or down: the box that it left, which way it went, and all the boxes that
// it could have gone to, from left to right. `line` holds those, and on either side the
// neighbours that ← and → have gone on to, so that each of the two undoes the other.
let fork = null;
selectionListeners.push(() => { fork = null; });

export const walkUp = fromSelection((box) => {
  const found = producers(box);
  // Above the first box of a subgraph is the node that calls it.
  const isFirst = !found.length && box.parent !== root && ["input", "subgraph"].includes(box.kind);
  if (isFirst || (box.isOpen && box.takes.length)) take(box, BACKWARD, [box.parent], "group");
  else take(box, BACKWARD, found, "producer");
});

export const walkDown = fromSelection((box) => {
  if (box.isOpen) return take(box, FORWARD, entrances(box), "entrance");
  const found = users(box);
  const isLast = !found.length && box.parent !== root && box.kind === "output" && !box.outer;
  if (isLast) take(box, FORWARD, [box.parent], "group");
  else take(box, FORWARD, found, "user");
});

export const walkLeft = fromSelection((box) => walkAcross(box, BACKWARD));
export const walkRight = fromSelection((box) => walkAcross(box, FORWARD));

export const walkOut = fromSelection((box) => {
  if (box.parent === root) notify(`${nameOf(box)} is in no group.`);
  else reveal(box.parent);
});

export const walkIn = fromSelection((box) => {
  if (!isGroup(box)) return notify(`${nameOf(box)} is not a group.`);
  if (!box.isOpen) toggle(box);
  walkDown();
});

// An arrow leads to its head, or back to its tail if the reader is at its head.
export function followArrow({ values, exit, entry }) {
  const isAhead = (user) => (isPort(entry) ? isBeyond(user, entry) : isWithin(user, entry));
  const heads = usersOf(values).filter(isAhead);
  const tails = producersOf(values).filter((box) => isPort(exit) || isWithin(box, exit));
  fork = null;
  if (heads.includes(selected) && tails.length) take(selected, BACKWARD, tails, "producer");
  else take(tails[0] ?? exit, FORWARD, heads.length ? heads : [entry], "user");
}

function fromSelection(move) {
  return () => {
    if (selected) move(selected);
    else if (isGroup(root)) reveal(topmostInView() ?? root.children[0]);
  };
}

// The boxes of an open group that an arrow from outside leads to, or that none does.
function entrances({ children, layout }) {
  const arriving = groupBy(layout.routes, (route) => route.at(-1));
  const isEntered = (slot) => arriving.get(slot)?.some(([tail]) => isPort(children[tail])) ?? true;
  return children.filter((box, slot) => !isPort(box) && isEntered(slot));
}

function take(origin, way, choices, noun) {
  // The opposite key undoes a step, also one into or out of a group.
  const back = fork?.way === -way && fork.choices.includes(origin) && fork.origin;
  const isNested = back && (isWithin(back, origin) || isWithin(origin, back));
  if (isNested && !choices.includes(back)) return reveal(back);
  if (!choices.length) return notify(`${nameOf(origin)} has no ${noun}.`);
  const sorted = fromLeftToRight(origin, way, choices);
  const next = choices.includes(back) ? back : nearest(origin, way, sorted);
  arrive(next, { origin, way, noun, choices: sorted, line: sorted });
}

// An arrow that goes around other boxes counts as being on the side where it passes them.
function fromLeftToRight(origin, way, choices) {
  const passing = (box) => (way === FORWARD ? bypass(origin, box) : bypass(box, origin));
  const xs = new Map(choices.map((box) => [box, Math.round(passing(box) ?? middleX(box))]));
  return [...choices].sort((a, b) => xs.get(a) - xs.get(b) || a.top - b.top);
}

// Tensors come before weights, sizes and checks, which often lead nowhere.
function nearest(origin, way, choices) {
  const [near, far] = way === FORWARD ? [outflow, inflow] : [inflow, outflow];
  const tensors = new Set(near(origin).filter((value) => value.isTensor));
  const working = choices.filter((box) => box.category !== "size" && !box.outer?.weight);
  const main = working.filter((box) => far(box).some((value) => tensors.has(value)));
  const drop = (box) => (way === FORWARD ? box.top - origin.top : origin.top - box.top - box.height);
  return least([main, working, choices].find((some) => some.length), (box) => (
    Math.round(drop(box) + Math.abs(middleX(box) - middleX(origin)) / 100)
  ));
}

function walkAcross(box, way) {
  const line = (fork?.line ?? [box]).filter((each) => standIn(each) === each);
  const next = line[line.indexOf(box) + way] ?? beside(box, way, line);
  if (!next) {
    const rest = fork?.choices.length > 1 && fork.choices.includes(box) ? ` ${position(box)}` : "";
    return notify(`Nothing is to the ${way === FORWARD ? "right" : "left"}.${rest}`);
  }
  if (!line.includes(next)) line[way === FORWARD ? "push" : "unshift"](next);
  arrive(next, { choices: [], ...fork, line });
}

// The next box in the same row, or else in the row of the nearest group that has one.
function beside(box, way, passed) {
  for (let up = box; up !== root; up = up.parent) {
    const { children, layout } = up.parent;
    const row = layout.rows[children.indexOf(up)];
    const across = (other) => way * (middleX(other) - middleX(box));
    const found = children
      .filter((other, slot) => layout.rows[slot] === row && other !== up && across(other) > 0)
      .sort((a, b) => across(a) - across(b))
      .map((other) => (box.isOpen || !other.isOpen ? other : least(
        shownInside(other).filter(isSolid),
        (inner) => across(inner) + 3 * Math.abs(middleY(inner) - middleY(box)),
      )))
      .find((other) => !passed.includes(other));
    if (found) return found;
  }
  return undefined;
}

function arrive(box, state) {
  reveal(box);
  fork = state;
  if (fork.choices.length > 1 && fork.choices.includes(box)) notify(position(box));
}

function position(box) {
  const { origin, noun, choices } = fork;
  const index = choices.indexOf(box);
  const [left, right] = [choices[index - 1], choices[index + 1]];
  const others = [left && `← for ${mention(left)}`, right && `→ for ${mention(right)}`].filter(Boolean);
  const which = `${noun[0].toUpperCase()}${noun.slice(1)} ${index + 1} of ${choices.length}`;
  return `${which} of “${nameOf(origin)}”. Press ${others.join(" or ")}.`;
}
