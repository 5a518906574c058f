// Search through every box, folded or not.

const searchField = document.getElementById("search");
const results = document.getElementById("results");
const search = { matches: [], cursor: -1, index: null };
const MOST_RESULTS = 100;

function searchIndex() {
  search.index ??= descendants(root).filter((box) => box.kind !== "port").map((box) => {
    const weights = box.reads.map((value) => value.weight);
    const defined = isNode(box) ? box.defines.flatMap((each) => [each.name, each.type]) : [];
    const facts = ["operator", "class"].map((key) => fact(box, key));
    const module = fact(box, "module");
    const own = [box.title, box.name, box.note && module, ...facts, ...weights, ...defined];
    const [names, place, code] = [own.join("\n"), module, sourceOf(box)?.[3] ?? ""]
      .map((text) => text.toLowerCase());
    return { box, names, place, code };
  });
  return search.index;
}

// Every word must occur, and one in the box's own names: the others may name its module.
// Exact names come first. Source lines are searched if no name matches.
function find(query) {
  const wanted = query.trim().toLowerCase();
  if (!wanted) return [];
  const words = wanted.split(/\s+/);
  const having = (test) => searchIndex().filter(test).map((entry) => entry.box);
  const named = having(({ names, place }) => (
    words.some((word) => names.includes(word))
    && words.every((word) => names.includes(word) || place.includes(word))
  ));
  if (!named.length) return having(({ code }) => words.every((word) => code.includes(word)));
  const equals = (text) => words.includes(text.toLowerCase());
  const closeness = (box) => 2 * equals(box.name) + equals(box.title);
  return named.sort((a, b) => closeness(b) - closeness(a));
}

function listMatches(query, matches) {
  searchField.value = query;
  searchField.focus();
  setMatches(matches);
}

function setMatches(matches) {
  Object.assign(search, { matches, cursor: -1 });
  paintMatches(matches);
  showResults();
}

function showResults() {
  const { matches, cursor } = search;
  results.hidden = !searchField.value.trim();
  const start = Math.max(0, cursor) - (Math.max(0, cursor) % MOST_RESULTS);
  const rows = matches.slice(start, start + MOST_RESULTS).map((box, i) => resultLine(box, start + i));
  const total = `${matches.length.toLocaleString("en")} ${matches.length === 1 ? "match" : "matches"}`;
  const summary = cursor < 0 ? total : `${cursor + 1} of ${total}`;
  const hint = matches.length > 0 && element("span", "", "↑ ↓ to step, Enter to go");
  results.replaceChildren(element("div", "total", summary, hint), ...rows);
  rows[cursor - start]?.scrollIntoView({ block: "nearest" });
}

function resultLine(box, index) {
  const place = fact(box, "module") || ancestors(box).map((group) => group.title).join(" › ");
  const made = element("div", `found ${tone(box)}`,
    element("span", "dot"),
    element("b", "", box.title),
    element("span", "", isNode(box) ? box.name !== box.title && box.name : box.lines[0]),
    element("span", "faint", place));
  made.setAttribute("role", "option");
  made.setAttribute("aria-selected", index === search.cursor);
  // Before the field loses the focus, which hides the list.
  made.addEventListener("mousedown", (event) => {
    event.preventDefault();
    goToMatch(index);
    canvas.focus();
  });
  return made;
}

function goToMatch(index) {
  const count = search.matches.length;
  if (!count) return;
  search.cursor = (index + count) % count;
  reveal(search.matches[search.cursor]);
  showResults();
}

searchField.addEventListener("input", () => setMatches(find(searchField.value)));
searchField.addEventListener("focus", showResults);
searchField.addEventListener("blur", () => { results.hidden = true; });
results.addEventListener("mousedown", (event) => event.preventDefault());
searchField.addEventListener("keydown", (event) => {
  if (event.key === "ArrowDown") goToMatch(search.cursor + 1);
  else if (event.key === "ArrowUp") goToMatch(Math.max(0, search.cursor) - 1);
  else if (event.key === "Enter") goToMatch(Math.max(0, search.cursor));
  else if (event.key === "Escape") listMatches("", []);
  else return;
  event.preventDefault();
  if (event.key === "Enter" || event.key === "Escape") canvas.focus();
});
