// The frame: signing in, picking a user, and drawing the view that the address names.

import { request } from "./api.js";
import { arrows, filter, go, h, href, muted, route, submitting } from "./dom.js";
import { files } from "./files.js";
import { graph } from "./graph.js";
import { history } from "./history.js";
import { recall } from "./recall.js";
import { reflect } from "./reflect.js";

const VIEWS = new Map([
  ["files", ["Memory", files]],
  ["history", ["History", history]],
  ["graph", ["Graph", graph]],
  ["recall", ["Recall", recall]],
  ["reflect", ["Reflection", reflect]],
]);
const [main, who, tabs, theme] = ["main", "who", "tabs", "theme"].map((id) => document.getElementById(id));
let drawings = 0;

const card = (title, ...children) => h("section", { class: "page narrow" }, h("h1", {}, title), children);

function ask(label, type, accept) {
  const input = h("input", { type, required: true, id: "answer", "data-first": true });
  const onsubmit = submitting(() => accept(input.value.trim()));
  return h("form", { class: "row", onsubmit }, h("label", {}, label, input), h("button", { class: "primary" }, "Open"));
}

function signIn() {
  const accept = (key) => {
    sessionStorage.setItem("key", key.replace(/[^ -~]/g, "?"));
    go(location.hash);
  };
  const hint = sessionStorage.getItem("key") ? "That key was refused." : "It is kept in this tab only.";
  return card("This server needs a key", ask("Admin key or user's token", "password", accept), muted(hint));
}

async function pickUser() {
  try {
    const { users } = await (await request("/server/users")).json();
    if (!users.length) return card("No memories yet", muted("Store something, such as with ", h("code", {}, "diffmem ingest notes.txt"), "."));
    const list = h("ul", { class: "list" }, users.map((user) => h("li", {}, h("a", { href: href("files", {}, user) }, user))));
    return h("div", { onkeydown: arrows }, card("Whose memory?", filter("Find a user", list), list));
  } catch (error) {
    if (error.status !== 403) throw error;
    return card("Whose memory?", ask("The user that your token is for", "text", (user) => go(href("files", {}, user))));
  }
}

async function draw() {
  const [state, drawing] = [route(), ++drawings];
  const name = VIEWS.has(state.view) ? state.view : "files";
  const content = await (state.user ? VIEWS.get(name)[1](state) : pickUser()).catch((error) =>
    error.status === 401 ? signIn() : card("That did not work", h("p", { role: "alert" }, error.message)),
  );
  if (drawing !== drawings) return;
  const focused = document.activeElement.id;
  const scrolled = [...main.querySelectorAll("[data-scroll]")].map((pane) => [pane.dataset.scroll, pane.scrollTop]);
  const tab = ([view, [label]]) => h("a", { id: `tab-${view}`, href: href(view), "aria-current": view === name && "page" }, label);
  tabs.replaceChildren(...(state.user ? [...VIEWS].map(tab) : []));
  [who.textContent, who.hidden] = [state.user ?? "", !state.user];
  document.title = state.user ? `${VIEWS.get(name)[0]} · ${state.user} · diffmem` : "diffmem";
  main.replaceChildren(content);
  // The page is drawn anew each time, and the reader must not lose their place.
  for (const pane of main.querySelectorAll("[data-scroll]")) pane.scrollTop = new Map(scrolled).get(pane.dataset.scroll) ?? 0;
  (main.querySelector("[data-first]") ?? document.getElementById(focused) ?? main).focus();
}

function showTheme() {
  const chosen = localStorage.getItem("theme");
  const isDark = chosen ? chosen === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  document.documentElement.dataset.theme = isDark ? "dark" : "light";
  theme.textContent = isDark ? "Light theme" : "Dark theme";
}

theme.addEventListener("click", () => {
  localStorage.setItem("theme", document.documentElement.dataset.theme === "dark" ? "light" : "dark");
  showTheme();
});
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", showTheme);
document.getElementById("skip").addEventListener("click", () => main.focus());
addEventListener("hashchange", draw);
showTheme();
draw();
