// Which boxes a query finds, folded away or not.

import { descendants, fact, isNode, isPort, root, sourceOf } from "./model.js";

let searchIndex = null;

// Every term must occur, and one in the box's own names or types: the others may name its
// module. Exact names come first. Source lines are searched if nothing else matches.
export function find(query) {
  const words = squeezed(query).split(" ").filter(Boolean);
  if (!words.length) return [];
  const terms = words.map(term);
  searchIndex ??= descendants(root).filter((box) => !isPort(box)).map(indexEntry);
  const having = (test) => searchIndex.filter(test).map(({ box }) => box);
  const named = having(({ names, types, place }) => {
    const isOwn = ({ inName, inType }) => inName.test(names) || inType.test(types);
    return terms.some(isOwn) && terms.every((each) => isOwn(each) || each.inName.test(place));
  });
  if (!named.length) return having(({ code }) => terms.every(({ inName }) => inName.test(code)));
  const equals = (text) => words.includes(text.toLowerCase());
  const closeness = (box) => 2 * equals(box.name) + equals(box.title);
  return named.sort((a, b) => closeness(b) - closeness(a));
}

// A box is found by what its label shows: its results, and the weights that it reads.
function indexEntry(box) {
  const weights = [...box.reads, ...box.takes].filter((value) => value.weight && isNode(box));
  const results = box.kind === "output" ? box.reads : box.defines.filter(() => isNode(box));
  const values = [...results, ...weights];
  const module = fact(box, "module");
  const names = [
    box.title, box.name, fact(box, "operator"), fact(box, "class"), fact(box, "class") && module,
    ...values.flatMap((value) => [value.name, value.weight]),
  ];
  const joined = (texts) => texts.filter(Boolean).map(squeezed).join("\n");
  return {
    box,
    names: joined(names),
    types: joined(values.map((value) => value.type)),
    place: squeezed(module),
    code: squeezed(sourceOf(box)?.[3] ?? ""),
  };
}

// In lower case, with no spaces inside brackets or beside commas: so a shape is one term.
function squeezed(text) {
  let depth = 0;
  return text.toLowerCase().replace(/\s+/g, " ").replace(/ ?, ?|[[\]() ]/g, (mark) => {
    if (mark === " ") return depth ? "" : mark;
    if ("[(".includes(mark)) depth += 1;
    if ("])".includes(mark)) depth = Math.max(0, depth - 1);
    return mark.trim();
  });
}

// Part of a name will do, but a number is matched whole. In a type, so is the start of a
// word, or else f16 would find bf16.
function term(word) {
  const literal = (text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  const rival = /^[\d,]+$/.test(word) ? "[a-z\\d]" : "\\d";
  const before = /^\d/.test(word) ? `(?<!${rival})` : "";
  const after = /\d$/.test(word) ? `(?!${rival})` : "";
  const sizes = word.replace(/^\(([\w,]*?),?\)$/, "[$1]"); // as Python prints a shape
  return {
    inName: new RegExp(before + literal(word) + after),
    inType: new RegExp((/^\w/.test(word) ? "(?<!\\w)" : "") + literal(sizes) + after),
  };
}
