// Fetches the page again and changes only what differs, so that focus, scrolling and typed text stay.
import { toast } from "./api.js";
import { fieldsOf, isTouched } from "./fields.js";

const THE_USERS = ["open", "aria-busy"];

function match(shown, wanted) {
  if (shown.isEqualNode(wanted)) return;
  if (shown.nodeName !== wanted.nodeName) return shown.replaceWith(wanted);
  if (shown.nodeType !== Node.ELEMENT_NODE) return void (shown.nodeValue = wanted.nodeValue);
  if (shown.nodeName === "OUTPUT") return;
  if (shown.nodeName === "FORM" && fieldsOf(shown).some(isTouched)) return; // it must keep the version that was edited
  for (const name of new Set([...shown.getAttributeNames(), ...wanted.getAttributeNames()])) {
    if (THE_USERS.includes(name) || shown.getAttribute(name) === wanted.getAttribute(name)) continue;
    wanted.hasAttribute(name) ? shown.setAttribute(name, wanted.getAttribute(name)) : shown.removeAttribute(name);
  }
  const [old, fresh] = [[...shown.childNodes], [...wanted.childNodes]];
  fresh.forEach((child, index) => (old[index] ? match(old[index], child) : shown.append(child)));
  old.slice(fresh.length).forEach((child) => child.remove());
}

const logs = () => [...document.querySelectorAll(".log[role=log]")];
const isScrolledBack = (log) => log.scrollHeight - log.scrollTop > log.clientHeight + 24;
const toEnd = (log) => (log.scrollTop = log.scrollHeight);
const isInUse = () => document.querySelector("dialog[open], [data-pause=on]");
let latest = 0;

export async function refresh() {
  const own = ++latest;
  const reply = await fetch(location.href).catch(() => null);
  if (reply?.redirected) return location.reload(); // to sign in
  const text = await reply?.text().catch(() => null);
  const main = reply?.status < 500 && text && new DOMParser().parseFromString(text, "text/html").querySelector("#main");
  if (!main) return toast("The control plane does not answer, so this page may be out of date.", "warn");
  if (own !== latest || isInUse()) return;
  const held = logs().filter(isScrolledBack);
  match(document.querySelector("#main"), main);
  logs().filter((log) => !held.includes(log)).forEach(toEnd);
  document.dispatchEvent(new Event("refreshed"));
}

export async function keepFresh() {
  logs().forEach(toEnd);
  for (let seconds; (seconds = Number(document.querySelector("#main")?.dataset.refreshSeconds)); ) {
    await new Promise((resolve) => setTimeout(resolve, seconds * 1000));
    if (!document.hidden && !isInUse() && getSelection().isCollapsed) await refresh();
  }
}
