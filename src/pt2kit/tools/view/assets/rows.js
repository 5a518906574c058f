// The pieces that the side panel is made of.

import { button, element } from "./dom.js";
import { listMatches } from "./search.js";
import { reveal } from "./selection.js";

export const FIRST_ROWS = 12;

// Rows are functions, so that a long list is built only when it is asked for.
export function section(title, rows, className = "") {
  if (!rows.length) return null;
  const made = element("section", "", element("h2", className, title));
  const append = (start, count) => {
    made.append(...rows.slice(start, start + count).map((make) => make()));
    const left = rows.length - start - count;
    if (left <= 0) return;
    const more = button("more", `${left.toLocaleString("en")} more`, () => {
      more.remove();
      append(start + count, 500);
    });
    made.append(more);
  };
  append(0, FIRST_ROWS);
  return made;
}

export function row(key, ...content) {
  return element("div", "row", element("span", "key", key), element("span", "rest", ...content));
}

export function factRows(facts) {
  return facts.map((each) => () => row(...each));
}

export function link(box, text = box.name || box.title) {
  return button("link", text, () => reveal(box));
}

export function crumbs(groups) {
  return element("p", "crumbs", ...groups.flatMap((group) => [link(group, group.title), " › "]));
}

// A click on the title lists the boxes that `counted` gives.
export function countRow(title, toneClass, count, counted) {
  return () => element("div", `row count ${toneClass}`,
    element("span", "dot"),
    button("link", title, () => listMatches(title, counted())),
    element("span", "faint", count.toLocaleString("en")));
}
