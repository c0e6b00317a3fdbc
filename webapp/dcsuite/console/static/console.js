// Connects the page's buttons and forms. Everything listens at the document, so it outlasts a refresh.
import { send, toast } from "./api.js";
import { settle } from "./fields.js";
import { submit } from "./forms.js";
import { keepFresh, refresh } from "./live.js";
import { keepChoice, submitForMany } from "./many.js";
import { offerNodeGroups } from "./new-cluster.js";

// Another tab may have signed in anew since this page was made.
async function presentCsrfToken() {
  const text = await fetch("/console/sign-in").then((reply) => reply.text()).catch(() => "");
  return new DOMParser().parseFromString(text, "text/html").querySelector("meta[name=csrf]")?.content ?? "";
}

const BUTTONS = {
  open: (button) => button.nextElementSibling.showModal(),
  close: (button) => button.closest("dialog").close(),
  async copy(button) {
    getSelection().selectAllChildren(button.previousElementSibling);
    try {
      await navigator.clipboard.writeText(button.previousElementSibling.textContent);
      getSelection().removeAllRanges();
      toast("Copied");
    } catch {
      toast("It is selected. Press Ctrl-C to copy it.");
    }
  },
  pause(button) {
    const pauses = button.dataset.pause === "off";
    button.dataset.pause = pauses ? "on" : "off";
    button.textContent = pauses ? "Resume" : "Pause";
    if (!pauses) refresh();
  },
  themeSwitch() {
    const root = document.documentElement;
    const isDark = (root.dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches && "dark")) === "dark";
    root.dataset.theme = isDark ? "light" : "dark";
    document.cookie = `dcs_theme=${root.dataset.theme}; path=/console; max-age=31536000; samesite=lax`;
  },
  async signOut() {
    try {
      await send("POST", "/sign-out", undefined, { "X-CSRF-Token": await presentCsrfToken() });
    } catch (error) {
      if (error.status !== 401) return toast(`You are still signed in. ${error.message}`, "bad");
    }
    location.assign("/console/");
  },
};

document.addEventListener("click", ({ target }) => {
  const button = target.closest("button");
  Object.keys(button?.dataset ?? {}).forEach((key) => BUTTONS[key]?.(button));
});

document.addEventListener("submit", (event) => {
  const form = event.target;
  if ("api" in form.dataset) {
    event.preventDefault();
    ("many" in form.dataset ? submitForMany : submit)(form, event.submitter);
  } else if ("navigate" in form.dataset) {
    event.preventDefault(); // form-action would stop a submitted form at the redirect to the provider
    location.assign(`${form.action}?${new URLSearchParams(new FormData(form))}`);
  }
});

document.addEventListener("input", ({ target }) => target.form && settle(target.form));

document.addEventListener("close", ({ target }) => {
  if (target.id === "question") return;
  target.querySelector("output").replaceChildren(); // it may show a token
  target.querySelector("form").reset();
  target.querySelectorAll("footer button").forEach((button) => (button.disabled = false));
  refresh();
}, true);

document.addEventListener("refreshed", () => [...document.forms].forEach(settle));
[...document.forms].forEach(settle);
document.querySelectorAll("#new-cluster").forEach(offerNodeGroups);
keepChoice();
keepFresh();
