// Elements are built from nodes, never from markup, so that users' text stays text.

/** `h("a.button", {href, onclick}, ...children)`. Children may nest; null, false and "" are left out. */
export function h(spec, ...content) {
  const [tag, ...classes] = spec.split(".");
  return fill(document.createElement(tag), classes, content);
}

export function svg(spec, ...content) {
  const [tag, ...classes] = spec.split(".");
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, content);
}

export function replace(element, ...children) {
  element.replaceChildren(...present(children));
  return element;
}

function fill(element, classes, content) {
  const attributes = content[0]?.constructor === Object ? content.shift() : {};
  element.classList.add(...classes.filter(Boolean));
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else if (value != null && value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  return replace(element, content);
}

const present = (children) =>
  children.flat(Infinity).filter((child) => child != null && child !== false && child !== "");
