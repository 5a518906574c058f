// The course of the arrows.

import { middleX } from "./arrange.js";
import { inflow, outflow } from "./flow.js";
import { groupBy, least } from "./lists.js";
import { ancestors, isPort, isWithin, root } from "./model.js";

// The arrows inside an open group, each with its values, its ends and its SVG path.
export function arrows(group) {
  return group.layout.routes.flatMap((route) => {
    const [tail, head] = [route[0], route.at(-1)].map((slot) => group.children[slot]);
    const read = new Set(head.reads);
    const strands = tail.defines.filter((value) => read.has(value)).flatMap((value) => (
      landings(tail, value, "reads", "gives").flatMap((exit) => (
        landings(head, value, "defines", "takes").map((entry) => ({ value, exit, entry }))
      ))
    ));
    const bundles = groupBy(strands, ({ exit, entry }) => `${exit.id} ${entry.id}`);
    return [...bundles.values()].map((bundle) => {
      const { exit, entry } = bundle[0];
      const from = { x: middleX(exit) - group.left, y: exit.top + exit.height - group.top };
      const to = { x: middleX(entry) - group.left, y: entry.top - group.top };
      const values = bundle.map(({ value }) => value);
      return { values, exit, entry, to, path: routePath(group, route, from, to) };
    });
  });
}

// An arrow goes on into an open group: to a port, or to an end of each of its subgraphs.
function landings(box, value, portSide, endSide) {
  const inner = box.isOpen ? box.children.filter((child) => (
    child[isPort(child) ? portSide : endSide].includes(value)
  )) : [];
  if (!inner.length) return [box];
  return inner.flatMap((child) => (
    child.kind === "subgraph" ? landings(child, value, portSide, endSide) : [child]
  ));
}

// Straight down through each row, and a curve across each gap.
function routePath({ layout, bands, centres }, route, from, to) {
  let path = `M${from.x} ${from.y}`;
  let x = from.x;
  route.slice(1).forEach((slot, step) => {
    const start = bands[layout.rows[route[step]]].bottom;
    const isLast = step === route.length - 2;
    const end = bands[layout.rows[slot]].top - (isLast ? 6 : 0);
    const next = isLast ? to.x : centres[slot];
    const middle = (start + end) / 2;
    path += `V${start}C${x} ${middle} ${next} ${middle} ${next} ${end}`;
    x = next;
  });
  return `${path}V${to.y - 1}`;
}

// The x at which the arrows from one box to another pass other boxes, if they do.
export function bypass(source, target) {
  const given = new Set(outflow(source));
  const carried = new Set(inflow(target).filter((value) => given.has(value)));
  const groups = new Set([root, ...ancestors(source), ...ancestors(target)]);
  const passes = [...groups].flatMap((group) => {
    const slot = (box, portSide) => group.children.findIndex((child) => (
      isWithin(box, group) ? isWithin(box, child) : isPort(child) && carried.has(child[portSide][0])
    ));
    const [tail, head] = [slot(source, "defines"), slot(target, "reads")];
    const route = group.layout.routes.find((each) => each[0] === tail && each.at(-1) === head);
    return route?.length > 2 ? [{ group, route }] : [];
  });
  const longest = least(passes, ({ route }) => -route.length);
  return longest && longest.group.left + longest.group.centres[longest.route[1]];
}
