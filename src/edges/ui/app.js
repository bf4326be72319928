// The frame: signing in, picking a user, and drawing the view that the address names.

import { grant, identify, isReadOnly, signOut } from "./access.js";
import { ALL, request } from "./api.js";
import { conversation } from "./conversation.js";
import { data } from "./data.js";
import { closeDialog } from "./dialog.js";
import { arrows, filter, go, h, href, muted, route, submitting } from "./dom.js";
import { facts } from "./facts.js";
import { files } from "./files.js";
import { history } from "./history.js";
import { focusContent, keepPlace, listenToKeys, oneStop } from "./keys.js";
import { neighbours } from "./neighbours.js";
import { overview } from "./overview.js";
import { pastBanner } from "./past.js";
import { recall } from "./recall.js";
import { reflect } from "./reflect.js";
import { search } from "./search.js";
import { start } from "./start.js";
import { tasks } from "./tasks.js";
import { failure, naturally, put } from "./widgets.js";

// A view with a third item has no tab, and belongs to the one named there.
const VIEWS = new Map([
  ["overview", ["Overview", overview]],
  ["files", ["Memory", files]],
  ["facts", ["Facts", facts]],
  ["search", ["Find", search]],
  ["history", ["History", history]],
  ["graph", ["Graph", neighbours]],
  ["recall", ["Recall", recall]],
  ["reflect", ["Reflection", reflect]],
  ["data", ["Data", data]],
  ["conversation", ["Conversation", conversation, "overview"]],
  ["tasks", ["Tasks", tasks, "facts"]],
]);
const [main, who, tabs, theme] = ["main", "who", "tabs", "theme"].map((id) => document.getElementById(id));
const [rights, leave, past, waiting] = ["rights", "leave", "past", "waiting"].map((id) => document.getElementById(id));
const SLOW_MS = 400;
let drawings = 0;
let shownUser;
let shownAddress;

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

async function pickUser({ view }) {
  const { users } = await (await request(`/server/users?limit=${ALL}`)).json();
  if (!users.length || view === "start") return start(users.length ? "A new memory" : "No memories yet");
  const list = h("ul", { class: "list" }, users.sort(naturally).map((user) => h("li", {}, h("a", { href: href("files", {}, user) }, user))));
  const another = h("p", {}, h("a", { class: "button", href: href("start") }, "Begin a new memory"));
  return oneStop(h("div", { onkeydown: arrows }, card("Whose memory?", filter("Find a user", list), list, another)));
}

async function load(state, name) {
  await identify();
  if (!state.user && grant()) return location.replace(href("files", {}, grant().user_id));
  if (!state.user) return { content: await pickUser(state) };
  // Some views draw without asking the server, which would refuse.
  if (grant() && grant().user_id !== state.user) throw Object.assign(new Error("This token is for another user."), { status: 403 });
  const [content, banner] = await Promise.all([VIEWS.get(name)[1](state), pastBanner(state, name)]);
  return { content, banner, hasTabs: true };
}

function failed(error, state, name) {
  if (error.status === 401) return { content: signIn(), isOutside: true };
  if (error.code === "user_not_found") return { content: start(`${state.user} has no memory yet`, state.user) };
  const isOwn = state.user && error.status !== 403;
  const away = !isOwn ? "#" : href(VIEWS.get(name)[2] ?? name, { at: "" });
  const way = away !== (location.hash || "#") && h("p", {}, h("a", { href: away }, isOwn ? "Leave this page" : "Go to the start"));
  return { content: card("That did not work", failure(error, draw), way), hasTabs: isOwn };
}

async function draw() {
  const [state, drawing] = [route(), ++drawings];
  const name = VIEWS.has(state.view) ? state.view : "files";
  if (location.hash !== shownAddress) closeDialog();
  shownAddress = location.hash;
  // Its Undo is for the user before.
  if (state.user !== shownUser) document.getElementById("notice").replaceChildren();
  // So are the view's buttons.
  main.inert ||= state.user !== shownUser;
  shownUser = state.user;
  const wait = () => drawing === drawings && put(waiting, h("p", {}, "Waiting for the server… ", h("button", { class: "quiet", onclick: draw }, "Try again")));
  const slow = setTimeout(wait, SLOW_MS);
  const loaded = await load(state, name).catch((error) => failed(error, state, name));
  clearTimeout(slow);
  if (drawing !== drawings || !loaded) return;
  const { content, banner, hasTabs, isOutside } = loaded;
  // The page is drawn anew each time, and the reader must not lose their place.
  const findPlace = keepPlace();
  const tab = ([view, [label, , parent]]) => !parent && h("a", { id: `tab-${view}`, href: href(view), "aria-current": view === (VIEWS.get(name)[2] ?? name) && "page" }, label);
  put(tabs, hasTabs && [...VIEWS].map(tab));
  [who.textContent, who.hidden] = [state.user ?? "", !state.user || isOutside];
  who.title = grant() ? "Your memory" : "Pick another user";
  [rights.hidden, leave.hidden] = [isOutside || !isReadOnly(), isOutside || !sessionStorage.getItem("key")];
  put(past, banner);
  past.hidden = !banner;
  put(waiting);
  document.title = state.user ? `${VIEWS.get(name)[0]} · ${state.user} · diffmem` : "diffmem";
  main.replaceChildren(content);
  main.inert = false;
  main.scrollTop = 0;
  findPlace();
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
document.getElementById("skip").addEventListener("click", focusContent);
leave.addEventListener("click", signOut);
listenToKeys();
addEventListener("hashchange", draw);
showTheme();
draw();
