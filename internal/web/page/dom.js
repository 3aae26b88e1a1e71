// Building the page. Text only ever becomes text nodes, never markup.

export const find = (selector) => document.querySelector(selector);

export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

// setText leaves equal text alone, which keeps a selection and keeps screen readers quiet.
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

// Characters that draw nothing or reorder their neighbours, and spaces that a
// reader would miss. The joiners and variation selectors of scripts and emoji stay.
const unseen = /((?![\u200c\u200d\ufe0e\ufe0f ])[\p{Cc}\p{Cf}\p{Z}\p{Default_Ignorable_Code_Point}]|^ | $)/u;

function escape(character) {
  const hex = character.codePointAt(0).toString(16).toUpperCase();
  return { "\t": "\\t", " ": "␣" }[character] ?? (hex.length <= 2 ? `\\x${hex.padStart(2, "0")}` : `U+${hex.padStart(4, "0")}`);
}

// visible returns text with each unseen character spelled out.
export function visible(text) {
  return text.split(unseen).map((part, i) => (i % 2 ? escape(part) : part)).join("");
}

// wordParts is visible as nodes, with the escapes marked so that no word can pass for another.
export function wordParts(word) {
  if (word === "") return [element("span", "escape", "empty")];
  return word.split(unseen).map((part, i) => (i % 2 ? element("span", "escape", escape(part)) : part));
}

export function wordButton(word, className, onclick) {
  const button = element("button", className, element("bdi", "word", ...wordParts(word)));
  button.title = visible(word);
  button.onclick = onclick;
  return button;
}

const keys = new WeakMap();

// syncList gives parent one child for each item. An item keeps its child from
// one call to the next, so that focus and animations survive an update.
export function syncList(parent, items, { key, create, update }) {
  const focused = document.activeElement;
  const spare = new Map([...parent.children].map((child) => [keys.get(child), child]));
  const children = items.map((item) => {
    const child = spare.get(key(item)) ?? create(item);
    spare.delete(key(item));
    keys.set(child, key(item));
    update?.(child, item);
    return child;
  });
  const kept = new Set(children);
  for (const child of [...parent.children]) if (!kept.has(child)) child.remove();
  children.forEach((child, i) => {
    if (parent.children[i] !== child) parent.insertBefore(child, parent.children[i] ?? null);
  });
  if (document.activeElement !== focused) focused?.focus({ preventScroll: true });
}

// showNothing says why a panel has no rows, or with "" hides that.
export function showNothing(panel, why) {
  const nothing = panel.querySelector(".nothing");
  nothing.hidden = !why;
  setText(nothing, why);
}
