// Building the page. Strings only ever become text nodes, so nothing in a memory can become markup.

const NOTICE_MS = 15000;

function fill(element, properties, children) {
  for (const [name, value] of Object.entries(properties)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...children.flat(Infinity).filter((child) => child !== false && child != null && child !== ""));
  return element;
}

export const h = (tag, properties = {}, ...children) => fill(document.createElement(tag), properties, children);

export const svg = (tag, properties = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), properties, children);

export const badge = (text, tone = "") => h("span", { class: `badge ${tone}` }, text.replaceAll("_", " "));

export const muted = (...children) => h("p", { class: "muted" }, children);

export const count = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;

export const submitting = (action) => (event) => {
  event.preventDefault();
  action();
};

// The page's state is its address, so back, forward and bookmarks work.
export const route = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

export function href(view, details = {}, user = route().user) {
  const at = ["files", "facts", "graph", "recall"].includes(view) && user === route().user && route().at;
  const given = Object.entries({ user, view, at, ...details }).filter(([, value]) => value);
  return `#${new URLSearchParams(given)}`;
}

export function go(address) {
  if (location.hash === address) dispatchEvent(new Event("hashchange"));
  else location.hash = address;
}

export function notify(text, ...actions) {
  const notice = document.getElementById("notice");
  const close = h("button", { class: "quiet", onclick: () => notice.replaceChildren() }, "Close");
  const shown = h("div", {}, h("span", {}, text), actions, close);
  notice.replaceChildren(shown);
  setTimeout(() => shown.matches(":hover, :focus-within") || shown.remove(), NOTICE_MS);
}

// A button that cannot be pressed twice, and says why its work failed.
export function action(label, work, kind = "") {
  const onclick = async () => {
    if (button.ariaBusy === "true") return;
    button.ariaBusy = "true";
    await work().catch((error) => notify(error.message));
    button.ariaBusy = "false";
  };
  const button = h("button", { type: "button", class: kind, onclick }, label);
  return button;
}

// The up and down arrows move among the links in the element.
export function arrows(event) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const links = [...event.currentTarget.querySelectorAll("a")].filter((link) => link.offsetParent);
  if (!step || event.target.closest("textarea, form") || event.target === event.currentTarget) return;
  event.preventDefault();
  links[links.indexOf(document.activeElement) + step]?.focus();
}

// An input that hides the list's items which do not hold what is typed.
export function filter(label, list) {
  const oninput = ({ target }) => {
    for (const item of list.querySelectorAll("li")) {
      item.hidden = !item.textContent.toLowerCase().includes(target.value.toLowerCase());
    }
  };
  return h("input", { type: "search", placeholder: label, "aria-label": label, oninput });
}

export const unlink = (text) =>
  text.replace(/\[\[([^[\]|]+)(?:\|([^[\]]*))?\]\]/g, (_, target, shown) => shown ?? target.split("/").pop().replaceAll("_", " "));

// Wikilinks, code and emphasis. Other links stay text, so that the page leads nowhere that a conversation chose.
export function inline(text, links = {}) {
  return text.split(/(\[\[[^[\]]+\]\]|`[^`]+`|\*\*[^*]+\*\*|(?<!\w)[*_][^*_\s][^*_]*(?<!\s)[*_](?!\w))/).map((part, at) => {
    if (at % 2 === 0) return part;
    if (part.startsWith("[[")) {
      const target = part.slice(2, -2).split("|")[0];
      return Object.hasOwn(links, target) ? h("a", { href: href("files", { path: links[target] }) }, unlink(part)) : unlink(part);
    }
    if (part.startsWith("**")) return h("strong", {}, inline(part.slice(2, -2), links));
    return h(part.startsWith("`") ? "code" : "em", {}, part.slice(1, -1));
  });
}
