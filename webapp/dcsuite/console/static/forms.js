// Sends a form to the API as JSON. fields.js explains the attributes of its fields.
//
// On the form:  data-api="POST /clusters/{name}"  a {name} is taken out of the fields
//               data-then="/clusters/{id}"        where to go, with values from the answer; by default it refreshes
//               data-show  which of SHOWN presents the answer      data-ask   a question to confirm first
//               data-body  fields that are fixed                   data-changes-only  leave out what was not touched
//               data-version  of the thing as the page shows it    data-each  a list for whose every item it is sent
//               data-try-first  a dry run must find no problem; with the value "ask", its harm is confirmed first
//               data-confirms-its-plan  that dry run's changes are shown too, and the request may do just those
// With a file, the body is a form. Its fields with data-query, and the button, go into the query.
import { element, notice, send, toast } from "./api.js";
import { bodyOf, fieldNamed, fieldsOf, inTheFormsWords } from "./fields.js";
import { refresh } from "./live.js";

const listed = (words, items) => (items.length ? [notice(`${words}: ${items.slice(0, 100).join(", ")}.`, "warn")] : []);

const SHOWN = {
  token({ token }, form) {
    form.querySelector("footer button:last-child").disabled = true;
    return [
      notice("Copy it now. It is not shown again.", "good"),
      element("div", { className: "copyable" }, element("code", {}, token), copyButton()),
    ];
  },
  webhook({ secret }, form) {
    if (secret) return SHOWN.token({ token: secret }, form);
    form.querySelector("footer button:last-child").disabled = true;
    return [notice("It is added. Test it from its page.", "good")];
  },
  password(answer) {
    const shown = (words, text) => (text ? [element("p", {}, words), element("div", { className: "copyable" }, element("code", {}, text), copyButton())] : []);
    return [
      ...shown(`The password of ${answer.username}${answer.is_stored ? "" : ", before an operator stored another"}:`, answer.password),
      ...shown("The new one, which the BMC may have:", answer.new_password),
    ];
  },
  imported(answer) {
    const counts = ["created", "updated", "unchanged"].map((kind) => `${answer[kind].length} ${kind}`).join(", ");
    return [
      notice(`${answer.dry_run ? "The import would give" : "Imported"}: ${counts}.`, "good"),
      ...listed("Columns that were ignored", answer.ignored_columns),
      ...listed("Left as they are, since they are decommissioned", answer.skipped),
      ...listed("Passwords that did not work, or could not be tried", Object.keys(answer.bmc_password_trials).filter((name) => !answer.bmc_password_trials[name].works)),
      ...answer.warnings.map((text) => notice(text, "warn")),
    ];
  },
};

function copyButton() {
  const button = element("button", { type: "button" }, "Copy");
  button.dataset.copy = "";
  return button;
}

function uploadOf(form, body, button) {
  const inQuery = [button?.name, ...fieldsOf(form).filter((field) => "query" in field.dataset).map(({ name }) => name)];
  const query = new URLSearchParams();
  const upload = new FormData();
  Object.entries(body).forEach(([name, value]) => (inQuery.includes(name) ? query : upload).append(name, value));
  return [`?${query}`, upload];
}

export function requestOf(form, body, button) {
  const [method, pattern] = form.dataset.api.split(" ");
  const path = `/v1${pattern}`.replace(/{(\w+)}/g, (_, name) => {
    const part = encodeURIComponent(body[name]);
    delete body[name];
    return part;
  });
  const headers = form.dataset.version ? { "If-Match": `"${form.dataset.version}"` } : {};
  if (!(body.file instanceof File)) return { method, path, headers, body: Object.keys(body).length ? JSON.stringify(body) : undefined };
  const [query, upload] = uploadOf(form, body, button);
  return { method, path: path + query, headers, body: upload };
}

// The keys of requests that may have been carried out, by method and path. Trying again must not do them twice.
const unsettledKeys = new Map();
const placeOf = ({ method, path }) => `${method} ${path}`;

export async function sendOnce(request) {
  const place = placeOf(request);
  const isARepeat = unsettledKeys.has(place);
  if (!isARepeat) unsettledKeys.set(place, crypto.getRandomValues(new Uint32Array(4)).join("-"));
  try {
    const answer = await send(request.method, request.path, request.body, { ...request.headers, "Idempotency-Key": unsettledKeys.get(place) });
    unsettledKeys.delete(place);
    return answer;
  } catch (error) {
    if (error.code === "key_reused") error.message = "Your earlier try was accepted after all, as the form was then. Look at its result before you send this one.";
    if (error.code === "outcome_unknown") error.message = "Your earlier try may have made a job. Look at the list before you submit this one.";
    if (["key_reused", "outcome_unknown"].includes(error.code)) unsettledKeys.delete(place);
    else if (error.status < 500 && !isARepeat) unsettledKeys.delete(place);
    throw error;
  }
}

function agrees(title, text) {
  const dialog = document.querySelector("#question");
  dialog.querySelector("h2").textContent = `${title}?`;
  dialog.querySelector("p").innerText = text; // which keeps its lines
  dialog.querySelector("[value=yes]").textContent = title;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes"), { once: true }));
}

// Return what the request would destroy, in words, or throw why it would fail.
async function harmOf({ method, path, body, headers }, confirmsItsPlan) {
  const { plan } = await send(method, `${path}?dry_run=true`, body, headers);
  if (plan.problem) throw new Error(plan.problem);
  const names = (plan.erases ?? []).map((node) => node.hostname ?? node.name);
  const more = names.length > 20 ? ` and ${names.length - 20} more` : "";
  const erases = names.length && `Every disk of ${names.slice(0, 20).join(", ")}${more} is erased.`;
  if (confirmsItsPlan) headers["If-Match"] = `"${plan.version}"`;
  const changes = confirmsItsPlan ? plan.changes.map((one) => `${one.what}: ${one.old ?? "none"} → ${one.new ?? "none"}`) : [];
  return [...changes, [erases, plan.warning && `${plan.warning}.`].filter(Boolean).join(" ")].join("\n");
}

// A repeat has no dry run, which would stumble over what the first try has done. So it is asked about in general.
async function questionFor(request, { tryFirst, ask, confirmsItsPlan }) {
  if (tryFirst === undefined) return ask;
  if (unsettledKeys.has(placeOf(request))) return tryFirst === "ask" && "Your earlier try had no answer. If it was accepted, nothing is done twice.";
  const harm = await harmOf(request, confirmsItsPlan !== undefined);
  return tryFirst === "ask" && harm && `${harm} ${ask ?? ""}`.trim();
}

export function complain(form, { message }) {
  const output = form.querySelector("output");
  if (!output) return toast(message, "bad");
  const isAboutAFile = form.querySelector("[type=file]"); // whose columns keep their names
  output.replaceChildren(notice(isAboutAFile ? message : inTheFormsWords(form, message)));
  const field = fieldNamed(form, message.split(":")[0]);
  field?.closest("details")?.setAttribute("open", "");
  field ? field.focus() : output.scrollIntoView({ block: "nearest" });
}

async function finish(form, { then, show }, answer) {
  const pick = (_, path) => encodeURIComponent(path.split(".").reduce((inside, key) => inside[key], answer));
  if (then) return location.assign(`/console${then.replace(/{([\w.]+)}/g, pick)}`);
  form.querySelector("output")?.replaceChildren(...(SHOWN[show]?.(answer, form) ?? []));
  if (show) return;
  if (form.closest("dialog")) {
    form.closest("dialog").close();
  } else {
    form.reset();
    await refresh();
  }
  toast(answer?.operation_id ? "Started" : "Done");
}

// One that is refused does not hold up the others.
async function sendForEach(form, body, name) {
  const problems = [];
  for (const item of body[name]) {
    await sendOnce(requestOf(form, { ...body, [name]: item })).then(
      () => (fieldsOf(form).find((field) => field.name === name && field.value === item).checked = false),
      (error) => problems.push(`${item}: ${error.message}`),
    );
  }
  if (!body[name].length) throw new Error("Choose at least one.");
  if (problems.length) throw new Error(`${body[name].length - problems.length} were started. ${problems.slice(0, 10).join("; ")}`);
  return { operation_id: true };
}

export async function submit(form, button) {
  if (form.ariaBusy) return;
  const options = { ...form.dataset }; // a refresh may give the form to another row meanwhile
  form.ariaBusy = "true";
  try {
    const body = bodyOf(form);
    if (options.each) return await finish(form, options, await sendForEach(form, body, options.each));
    if (button?.name) body[button.name] = button.value;
    const request = requestOf(form, body, button);
    const question = await questionFor(request, options);
    if (question && !(await agrees(button.textContent, question))) return;
    await finish(form, options, await sendOnce(request));
  } catch (error) {
    complain(form, error);
  } finally {
    form.ariaBusy = null;
  }
}
