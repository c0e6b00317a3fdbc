// Selecting machines in the fleet's list, and forms that act on many machines.
//
// On a form:  data-many  its route has a dry run and a report. The first press shows the dry run, and the second does
//                        just that.
// On a field: data-chosen  it holds the names of the machines that are selected in the list
import { element, notice, send } from "./api.js";
import { bodyOf } from "./fields.js";
import { complain, requestOf, sendOnce } from "./forms.js";

const STORE = "dcs-chosen-machines";
const MAX_ROWS = 500;
const WOULD_BE = { started: "Goes ahead", done: "Goes ahead", unchanged: "Already so", refused: "Refused" };
const HAS_BEEN = { started: "Started", done: "Done", unchanged: "Already so", refused: "Refused" };
const TONES = { started: "good", done: "good", refused: "bad" };

// By name, since a refresh may give a row to another machine. It outlasts a turn of the page.
const chosen = new Set(JSON.parse(sessionStorage.getItem(STORE) ?? "[]"));
const plans = new WeakMap(); // by form: the body whose dry run it shows, and that dry run's version

const all = (selector) => [...document.querySelectorAll(selector)];
const matching = () => document.querySelector("#choice").dataset.matching.split(" ").filter(Boolean);
const machines = (count) => `${count.toLocaleString("en")} ${count === 1 ? "machine" : "machines"}`;
const isTouched = (line) => ["started", "done"].includes(line.outcome);
const isRefused = (line) => line.outcome === "refused";

// What the filters hide is never acted on.
function showChoice() {
  if (!document.querySelector("#choice")) return;
  const listed = new Set(matching());
  [...chosen].filter((name) => !listed.has(name)).forEach((name) => chosen.delete(name));
  sessionStorage.setItem(STORE, JSON.stringify([...chosen]));
  all("[data-choose]").forEach((box) => (box.checked = chosen.has(box.dataset.choose)));
  all("[data-chosen]").forEach((field) => (field.value = [...chosen].sort().join(" ")));
  all("[data-chosen-count]").forEach((place) => (place.textContent = `${machines(chosen.size)} selected.`));
  all("#choice > button").forEach((button) => (button.hidden = !chosen.size));
  const isWhole = chosen.size > 0 && chosen.size === listed.size;
  Object.assign(document.querySelector("[data-choose-all]"), { checked: isWhole, indeterminate: chosen.size > 0 && !isWhole });
}

function forgetPlan(form) {
  if (plans.delete(form)) form.querySelector("output").replaceChildren();
}

export function keepChoice() {
  document.addEventListener("change", ({ target }) => {
    if (!target.matches("[data-choose], [data-choose-all]")) return;
    const names = target.dataset.choose ? [target.dataset.choose] : matching();
    names.forEach((name) => (target.checked ? chosen.add(name) : chosen.delete(name)));
    showChoice();
  });
  document.addEventListener("input", ({ target }) => target.form && !target.matches("[data-skip-refused]") && forgetPlan(target.form));
  document.addEventListener("reset", ({ target }) => forgetPlan(target));
  // A double click, or a key that is held, must not agree to a dry run that nobody has read.
  const refuseRepeat = (event) => (event.detail > 1 || (event.repeat && event.key === "Enter")) && event.target.matches("[data-many] :is(button, input)") && event.preventDefault();
  document.addEventListener("click", refuseRepeat);
  document.addEventListener("keydown", refuseRepeat);
  document.addEventListener("refreshed", showChoice);
  showChoice();
}

function row(line, words) {
  const outcome = element("span", { className: `badge ${TONES[line.outcome] ?? ""}` }, words[line.outcome]);
  const link = line.operation_id && element("a", { href: `/console/operations/${line.operation_id}` }, outcome);
  return element("tr", {}, element("td", {}, line.name), element("td", {}, link || outcome), element("td", { className: "wraps" }, line.detail ?? ""));
}

// The refused come first, so that a long list cannot hide them.
function presented(report, words) {
  const lines = report.machines.toSorted((one, other) => isRefused(other) - isRefused(one));
  const headings = ["Machine", "Outcome", "Detail"].map((text) => element("th", { scope: "col" }, text));
  const rows = lines.slice(0, MAX_ROWS).map((line) => row(line, words));
  const table = element("table", {}, element("thead", {}, element("tr", {}, ...headings)), element("tbody", {}, ...rows));
  const clusters = report.clusters.map(({ id, name, tenant_name: tenant, machines: names }) =>
    notice(`This affects the cluster ${name ?? id}${tenant ? ` of ${tenant}` : ""}: ${names.slice(0, 20).join(", ")}${names.length > 20 ? " and more" : ""}.`, "warn"),
  );
  const more = lines.length > MAX_ROWS ? [element("p", { className: "muted" }, `And ${machines(lines.length - MAX_ROWS)} more.`)] : [];
  return [...clusters, element("div", { className: "scroll report", tabIndex: 0 }, table), ...more];
}

function counted({ machines: lines }) {
  const refused = lines.filter(isRefused).length;
  return `${lines.filter(isTouched).length} of ${machines(lines.length)}${refused ? `, and ${refused} refused` : ""}`;
}

const withSkipping = (request, skips) => ({ ...request, body: JSON.stringify({ ...JSON.parse(request.body ?? "{}"), skip_refused: skips }) });

function skippingBox() {
  const box = element("input", { type: "checkbox", required: true });
  box.dataset.skipRefused = "";
  return element("label", { className: "check" }, box, " Go on without the machines that are refused");
}

async function showPlan(form, request, button) {
  const { plan } = await send(request.method, `${request.path}?dry_run=true`, withSkipping(request, true).body);
  const hasWork = plan.machines.some(isTouched);
  const next = hasWork ? ` Press “${button.textContent}” again to do it.` : "";
  const summary = notice(`Nothing has changed yet. This is for ${counted(plan)}.${next}`, "warn");
  const choice = hasWork && plan.machines.some(isRefused) ? [skippingBox()] : [];
  form.querySelector("output").replaceChildren(summary, ...presented(plan, WOULD_BE), ...choice);
  if (hasWork) plans.set(form, { body: request.body, version: plan.version, skips: choice.length > 0 });
}

// The box is required, so a form whose dry run had refusals is sent only once it is ticked.
async function carryOut(form, request, button) {
  const { version, skips } = plans.get(form);
  const report = await sendOnce({ ...withSkipping(request, skips), headers: { "If-Match": `"${version}"` } }).catch((error) => {
    if (error.status < 500) plans.delete(form); // without an answer, the same request may be sent again
    throw error;
  });
  plans.delete(form);
  const tone = report.machines.some(isRefused) ? "warn" : "good";
  form.querySelector("output").replaceChildren(notice(`Accepted for ${counted(report)}.`, tone), ...presented(report, HAS_BEEN));
  button.disabled = Boolean(form.closest("dialog"));
}

export async function submitForMany(form, button) {
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  try {
    const request = requestOf(form, bodyOf(form), button);
    await (plans.get(form)?.body === request.body ? carryOut : showPlan)(form, request, button);
  } catch (error) {
    complain(form, error);
  } finally {
    form.ariaBusy = null;
  }
}
