// The search field, and the list of matches. The list stands beside the drawing, not on it.

import { paintMatches } from "./canvas.js";
import { button, canvas, counted, element } from "./dom.js";
import { ancestors, fact, isNode, tone } from "./model.js";
import { notify } from "./notice.js";
import { find, findUnread } from "./query.js";
import { reveal } from "./selection.js";

const MOST_RESULTS = 100; // listed at a time
const MOST_UNREAD = 5;

export const searchField = document.getElementById("search");
const results = document.getElementById("results");
const search = { matches: [], unread: [], cursor: -1 };

export function listMatches(query, matches, unread = []) {
  searchField.value = query;
  Object.assign(search, { matches, unread, cursor: -1 });
  paintMatches(matches);
  showResults();
  results.scrollTop = 0;
}

export function clearSearch() {
  listMatches("", []);
}

export function stepThroughMatches(way) {
  if (search.matches.length) goToMatch(way > 0 ? search.cursor + 1 : Math.max(0, search.cursor) - 1);
  else notify("There is no match to go to. Press / to search.");
}

function goToMatch(index) {
  search.cursor = (index + search.matches.length) % search.matches.length;
  showResults();
  reveal(search.matches[search.cursor]);
}

function showResults() {
  const { matches, unread, cursor } = search;
  results.hidden = !searchField.value.trim();
  const start = Math.max(0, cursor) - (Math.max(0, cursor) % MOST_RESULTS);
  const end = start + MOST_RESULTS;
  const lines = matches.slice(start, end).map((box, index) => resultLine(box, start + index));
  const total = counted(matches.length, "match", "matches");
  const heading = element("div", "total",
    element("span", "", cursor < 0 ? total : `${(cursor + 1).toLocaleString("en")} of ${total}`),
    element("span", "", matches.length > 1 && "n next, N previous"),
    button("link", "Close", clearSearch));
  const turn = (text, index) => button("more", text, () => goToMatch(index));
  results.replaceChildren(...[
    heading,
    start > 0 && turn("Earlier matches", start - 1),
    ...lines,
    end < matches.length && turn("Later matches", end),
    end >= matches.length && unread.length > 0 && unreadLine(unread),
  ].filter(Boolean));
  lines[cursor - start]?.scrollIntoView({ block: "nearest" });
}

function unreadLine(names) {
  const shown = names.slice(0, MOST_UNREAD).join(", ") + (names.length > MOST_UNREAD ? ", …" : "");
  return element("div", "unread faint", `${counted(names.length, "weight")} that no node reads: ${shown}`);
}

function resultLine(box, index) {
  const place = fact(box, "module") || ancestors(box).map((group) => group.title).join(" › ");
  const isNamedAfterTitle = isNode(box) && box.name.startsWith(box.title);
  const made = element("div", `found ${tone(box)}`,
    element("span", "dot"),
    element("b", "", isNamedAfterTitle ? box.name : box.title),
    element("span", "", isNode(box) ? !isNamedAfterTitle && box.name : box.lines[0]),
    element("span", "faint", place !== box.title && place));
  made.setAttribute("role", "option");
  made.setAttribute("aria-selected", index === search.cursor);
  made.addEventListener("click", () => goToMatch(index));
  return made;
}

searchField.addEventListener("input", () => {
  const query = searchField.value;
  listMatches(query, find(query), findUnread(query));
});
searchField.addEventListener("keydown", (event) => {
  const hasMatches = search.matches.length > 0;
  if (event.isComposing) return;
  if (event.key === "ArrowDown" && hasMatches) stepThroughMatches(1);
  else if (event.key === "ArrowUp" && hasMatches) stepThroughMatches(-1);
  else if (event.key === "Enter" && hasMatches) goToMatch(Math.max(0, search.cursor));
  else if (event.key === "Escape") clearSearch();
  else return;
  event.preventDefault();
  if (event.key === "Enter" || event.key === "Escape") canvas.focus();
});
