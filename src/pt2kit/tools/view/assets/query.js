// Which boxes a query finds, folded away or not.

import { boxes, descendants, fact, isNode, isPort, root, shortDtypes, sourceOf } from "./model.js";

let searchIndex = null;

// Every term must occur, and one in the box's own names or types: the others may name its
// module. Exact names come first. Source lines are searched if nothing else matches.
export function find(query) {
  const words = wordsOf(query);
  if (!words.length) return [];
  const terms = words.map(term);
  searchIndex ??= descendants(root).filter((box) => !isPort(box)).map(indexEntry);
  const having = (test) => searchIndex.filter(test).map(({ box }) => box);
  const named = having(({ names, types, place }) => {
    const isOwn = ({ inName, inType }) => inName.test(names) || inType.test(types);
    return terms.some(isOwn) && terms.every((each) => isOwn(each) || each.inName.test(place));
  });
  if (!named.length) return having(({ code }) => terms.every(({ inCode }) => inCode.test(code)));
  const equals = (text) => words.includes(text.toLowerCase());
  const closeness = (box) => 2 * equals(box.name) + equals(box.title);
  return named.sort((a, b) => closeness(b) - closeness(a));
}

// A weight that no node reads has no box, and is found by its name alone.
export function findUnread(query) {
  const terms = wordsOf(query).map(term);
  const matches = (name) => terms.every(({ inName }) => inName.test(squeezed(name)));
  return terms.length ? boxes.flatMap((box) => box.unread).filter(matches) : [];
}

function wordsOf(query) {
  return squeezed(query).split(" ").filter(Boolean);
}

// A box is found by what its label shows: its results, and the weights that it reads.
function indexEntry(box) {
  const weights = [...box.reads, ...box.takes].map(origin).filter((value) => value.weight && isNode(box));
  const results = box.kind === "output" ? box.reads : box.defines.filter(() => isNode(box));
  const values = [...results, ...weights];
  const module = fact(box, "module");
  const names = [
    box.title, box.name, fact(box, "operator"), fact(box, "class"), fact(box, "class") && module,
    ...values.flatMap((value) => [value.name, value.weight]),
  ];
  const [file, line, , code] = sourceOf(box) ?? [];
  const joined = (texts) => texts.filter(Boolean).map(squeezed).join("\n");
  return {
    box,
    names: joined(names),
    types: joined(values.map((value) => value.type)),
    place: squeezed(module),
    code: joined([code, file && `${file.split(/[/\\]/).at(-1)}:${line}`]),
  };
}

// What a value is outside the subgraphs that pass it down.
function origin(value) {
  return value.producer?.kind === "input" && value.producer.outer ? origin(value.producer.outer) : value;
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
  const whole = (text, start) => start + literal(text) + (/\d$/.test(text) ? `(?!${rival})` : "");
  const type = asType(word);
  return {
    inName: new RegExp(`${whole(word, before)}|${whole(asName(word), before)}`),
    inType: new RegExp(whole(type, /^\w/.test(type) ? "(?<!\\w)" : "")),
    inCode: new RegExp(whole(word, before)),
  };
}

// What Python spells `nn.Linear`, `aten::add` or `layers[7]`, as the file spells it.
function asName(word) {
  return word
    .replace(/^(torch\.)?nn\.(?=\w)/, "")
    .replace("::", ".")
    .replace(/(?<=\w)\[(\d+)\]/g, ".$1");
}

// What Python prints as `torch.float32`, `(2, 3)` or `torch.Size([2, 3])`, as a label has it.
function asType(word) {
  return word
    .replace(/^(?:torch\.)?size\((\[.*\])\)$/, "$1")
    .replace(/^\(([\w,]*?),?\)$/, "[$1]")
    .replace(/^(?:torch\.)?(\w+)/, (text, name) => shortDtypes.get(name) ?? text);
}
