// Reads a form's fields.
//
// On a field:   name="a.0.b" nests                                 data-type  one of TYPES; merge; or member, of a list
//               data-blank  null, empty or keep; by default a blank is left out
//               data-local  never sent                             data-expect  what must be typed
//               data-always  sent even if it was not touched
// On a fieldset: data-when="field=value"

// A key as PuTTY saves it takes several lines.
const KEY = /-{4} BEGIN SSH2 PUBLIC KEY[^]*?END SSH2 PUBLIC KEY -{4}|[^\n]+/g;

const TYPES = {
  number: Number,
  lines: (text) => text.split("\n").map((line) => line.trim()).filter(Boolean),
  words: (text) => text.split(/[\s,]+/).filter(Boolean),
  keys: (text) => (text.replace(/^\s+/gm, "").match(KEY) ?? []).map((key) => key.trim()),
  json(text, field) {
    try {
      return JSON.parse(text);
    } catch {
      throw new Error(`${field.name}: is not valid JSON`);
    }
  },
};

export const fieldsOf = (form) => [...form.querySelectorAll("input, select, textarea")];

// A page shows a run of spaces as one.
const spaced = (text) => text.trim().replace(/\s+/g, " ");

export function settle(form) {
  for (const part of form.querySelectorAll("[data-when]")) {
    const [name, value] = part.dataset.when.split("=");
    part.hidden = part.disabled = form.elements[name].value !== value;
  }
  for (const field of form.querySelectorAll("[data-expect]")) {
    field.setCustomValidity(spaced(field.value) === spaced(field.dataset.expect) ? "" : `Type ${field.dataset.expect}`);
  }
}

export function isTouched(field) {
  if (field.options) return field.selectedIndex !== Math.max([...field.options].findIndex((one) => one.defaultSelected), 0);
  return field.type === "checkbox" ? field.checked !== field.defaultChecked : field.value !== field.defaultValue;
}

function valueOf(field) {
  const { blank, type } = field.dataset;
  if (field.type === "checkbox") return field.checked;
  if (field.type === "file") return field.files[0];
  if (!field.value.trim() && blank === "empty") return {};
  if (!field.value && blank !== "keep") return blank && null;
  return (TYPES[type ?? field.type] ?? String)(field.value, field);
}

function put(holder, [key, ...inner], value) {
  if (inner.length && !Object.hasOwn(holder, key)) holder[key] = /^\d+$/.test(inner[0]) ? [] : {};
  if (inner.length) put(holder[key], inner, value);
  else holder[key] = value;
}

export function bodyOf(form) {
  const body = JSON.parse(form.dataset.body ?? "{}");
  for (const field of fieldsOf(form)) {
    if (!field.name || field.matches(":disabled, [data-local]")) continue;
    if ("changesOnly" in form.dataset && !field.matches("[type=hidden], [data-always]") && !isTouched(field)) continue;
    if (field.dataset.type === "member") {
      (body[field.name] ??= []).push(...(field.checked ? [field.value] : []));
      continue;
    }
    const value = valueOf(field);
    if (field.dataset.type === "merge") Object.assign(body, JSON.parse(value));
    else if (value !== undefined) put(body, field.name.split("."), value);
  }
  return body;
}

const labelOf = (field) => (field.closest("label")?.querySelector("span") ?? field.closest("label"))?.textContent.trim();

// The field that a name in the API's messages stands for. Those go into lists, and leave a template's prefix out.
export function fieldNamed(form, name) {
  const isMeant = (own) => own === name || name.startsWith(`${own}.`) || own.endsWith(`.${name}`);
  return fieldsOf(form).find((field) => field.name && !field.matches(":disabled") && isMeant(field.name));
}

// The API's message, with the form's labels in the place of its names for fields.
export function inTheFormsWords(form, message) {
  const label = (name) => {
    const field = fieldNamed(form, name);
    return (field && labelOf(field)) || name;
  };
  return message
    .replace(/(^|; )([a-z][\w.]*): /g, (_, start, name) => `${start}${label(name)}: `)
    .replace(/(?<![\w'"./-])[a-z]+(_[a-z]+)+(?![\w'"/-])/g, (name) => (label(name) === name ? name : `“${label(name)}”`));
}
