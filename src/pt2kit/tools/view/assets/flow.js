// Where values come from and go to, among the boxes that are shown.

import { isPort, isWithin, standIn } from "./model.js";

export function inflow(box) {
  return isPort(box) ? [...box.reads, ...box.defines] : [...box.reads, ...box.takes];
}

export function outflow(box) {
  return isPort(box) ? inflow(box) : [...box.defines, ...box.gives];
}

// A value that an open subgraph gives comes from the subgraph's own output.
export function producersOf(values) {
  return shownOnce(values.flatMap((value) => (
    value.outlets.length ? value.outlets : value.producer ?? []
  )));
}

export function usersOf(values) {
  return shownOnce(values.flatMap((value) => value.users.flatMap((user) => {
    const inlets = user.ownValues ? value.inlets.filter((end) => isWithin(end, user)) : [];
    return inlets.length ? inlets : [user];
  })));
}

export function producers(box) {
  return producersOf(inflow(box)).filter((other) => !isWithin(other, box));
}

export function users(box) {
  return usersOf(outflow(box)).filter((other) => isBeyond(other, box));
}

// Whether a user lies past a box. Past a port are the inside of its group, or the outside.
export function isBeyond(user, box) {
  if (!isPort(box)) return !isWithin(user, box);
  return isWithin(user, box.parent) === box.defines.length > 0;
}

function shownOnce(found) {
  return [...new Set(found.map(standIn))];
}
