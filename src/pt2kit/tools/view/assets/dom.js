// Text from the file reaches the page only through here, as text nodes.

const SHORT_WORD = 32; // characters that fit on any line of the panel

export const canvas = document.getElementById("canvas");

export function element(tag, className, ...content) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...content.filter(Boolean).flatMap(withBreaks));
  return made;
}

export function button(className, text, action) {
  const made = element("button", className, text);
  made.addEventListener("click", action);
  return made;
}

export function shape(parent, tag, attributes, text) {
  const made = document.createElementNS(canvas.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  if (text !== undefined) made.textContent = text;
  parent.append(made);
  return made;
}

export function counted(count, one, many = `${one}s`) {
  return `${count.toLocaleString("en")} ${count === 1 ? one : many}`;
}

// A long name may wrap after its punctuation, and only failing that between its words.
function withBreaks(item) {
  if (typeof item !== "string") return [item];
  const split = (at) => (text) => (text.length > SHORT_WORD ? text.split(at) : [text]);
  return [item]
    .flatMap(split(/(?<=[/\\,;:=([ ]|\.(?!\d+(?:[^\w.]|$)))/))
    .flatMap(split(/(?<=_)(?!_)/))
    .flatMap(split(/(?<=[a-z])(?=[A-Z])/))
    .flatMap((piece, index) => (index ? [document.createElement("wbr"), piece] : [piece]));
}
