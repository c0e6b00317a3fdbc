// The node groups of a new cluster, held against availability and quota while they are typed.
import { element, notice, send } from "./api.js";

const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
const total = (items, of) => items.reduce((sum, item) => sum + of(item), 0);
const money = (amount) => amount.toLocaleString("en", { minimumFractionDigits: 2, maximumFractionDigits: 2 });

// The groups, with the prices that the tenant's organization has of its own.
const pricedFor = (tenant, groups) => groups.map((group) => ({ ...group, profile: { ...group.profile, ...group.profile.own_prices[tenant.organization_id] } }));

function suspensions({ name, state, state_reason, organization, organization_state }) {
  if (organization_state !== "ACTIVE") return [`The organization ${organization} is suspended.`];
  return state === "ACTIVE" ? [] : [`The tenant ${name} is suspended${state_reason ? `: ${state_reason}` : "."}`];
}

function cost(groups) {
  const priced = groups.filter(({ profile }) => profile.price !== null);
  const lines = Object.entries(Object.groupBy(priced, ({ profile }) => profile.currency)).map(([currency, own]) => {
    const hourly = total(own, ({ profile, nodes }) => profile.price * nodes);
    return `${money(hourly)} ${currency} an hour\n${money(hourly * 24 * 30)} ${currency} for 30 days`;
  });
  const unpriced = groups.filter((group) => !priced.includes(group)).map(({ profile }) => `No rate for ${profile.name}`);
  return [...lines, ...new Set(unpriced)].join("\n");
}

// An active reservation counts against the quota already, so what is drawn on it needs no more.
function beyondReservations(groups) {
  const byProfile = [...Map.groupBy(groups, ({ profile }) => profile)];
  return byProfile.map(([profile, own]) => ({ profile, nodes: Math.max(total(own, ({ nodes }) => nodes) - profile.reserved_for_you, 0) }));
}

const sizeOf = (groups) => ({ nodes: total(groups, (one) => one.nodes), gpus: total(groups, (one) => one.nodes * one.profile.gpu_count), clusters: 1 });

function shortages(groups, images, waits) {
  return [...new Set(groups.map(({ profile }) => profile))].flatMap((profile) => {
    const own = groups.filter((group) => group.profile === profile);
    const wanted = total(own, ({ nodes }) => nodes);
    const hasStable = !images.length || images.some(({ name, state }) => name === profile.image && state === "STABLE");
    return [
      !waits && wanted > profile.available_to_you && `${profile.name} has ${count(profile.available_to_you, "node")} available now, and you ask for ${wanted}.`,
      !hasStable && own.some(({ version }) => !version) && `${profile.name} has no stable image yet.`,
    ].filter(Boolean);
  });
}

export function offerNodeGroups(form) {
  const { profiles, tenants, images } = JSON.parse(form.dataset.site);
  const list = form.querySelector("#groups");
  const part = (row, key) => row.querySelector(`[data-key=${key}]`);
  const named = (name) => profiles.find((profile) => profile.name === name);

  function review() {
    const groups = [...list.children].map((row, index) => {
      row.querySelectorAll("[data-key]").forEach((field) => (field.name = `node_groups.${index}.${field.dataset.key}`));
      const [name, nodes, version] = ["profile", "node_count", "image_version"].map((key) => part(row, key).value);
      return { profile: named(name), nodes: Number(nodes), version };
    });
    const tenant = tenants.find(({ id }) => id === form.elements.tenant.value);
    const { quota, usage, name } = tenant;
    const asked = sizeOf(groups);
    const claimed = sizeOf(beyondReservations(groups));
    const waits = Boolean(form.elements.capacity_wait_seconds.value);
    const left = Object.entries(quota).filter(([kind]) => kind in asked).map(([kind, most]) => {
      const room = Math.max(most - usage[kind], 0);
      return { text: count(room, { nodes: "node", gpus: "GPU", clusters: "cluster" }[kind]), needed: claimed[kind], room };
    });
    const over = left.filter(({ needed, room }) => needed > room);
    const problems = [...suspensions(tenant), ...shortages(groups, images, waits), ...over.map(({ text, needed }) => `The quota of ${name} has ${text} left, and this needs ${needed}.`)];
    const sums = [asked.nodes, asked.gpus, left.map(({ text }) => text).join("\n") || "No limit", cost(pricedFor(tenant, groups)) || "–"];
    form.querySelectorAll("[data-sum]").forEach((place, index) => (place.textContent = sums[index]));
    const hints = groups.length ? problems.map((text) => notice(text)) : [notice("Add a node group.", "busy")];
    form.querySelector("output").replaceChildren(...hints);
    form.querySelector("footer button").disabled = hints.length > 0;
  }

  function add(profile) {
    const row = form.querySelector("#group").content.firstElementChild.cloneNode(true);
    row.querySelector("legend").textContent = part(row, "profile").value = part(row, "name").placeholder = profile.name;
    Object.assign(part(row, "node_count"), { min: profile.allocation_unit, step: profile.allocation_unit, value: profile.allocation_unit });
    for (const { name, version, state } of images) {
      if (name !== profile.image || !["STABLE", "CANARY"].includes(state)) continue;
      part(row, "image_version").append(element("option", { value: version }, `${version} (${state.toLowerCase()})`));
    }
    row.querySelector("button").addEventListener("click", () => {
      row.remove();
      form.querySelector(`[data-profile="${profile.name}"]`).focus();
      review();
    });
    list.append(row);
    part(row, "node_count").select();
    review();
  }

  async function readAvailability() {
    const { tenant, ends_at } = form.elements;
    const query = new URLSearchParams({ per_page: 1000, tenant: tenant.value, ...(ends_at.value && { ends_at: ends_at.value }) });
    const now = await send("GET", `/v1/profiles?${query}`).catch(() => []);
    const hasChanged = (one) => ["available_to_you", "reserved_for_you"].some((key) => named(one.name)[key] !== one[key]);
    for (const { name, available_to_you, reserved_for_you } of now.filter((one) => named(one.name) && hasChanged(one))) {
      Object.assign(named(name), { available_to_you, reserved_for_you });
      form.querySelector(`[data-profile="${name}"] [data-available]`).textContent = `${count(available_to_you, "node")} available now`;
      review();
    }
  }

  form.querySelectorAll("[data-profile]").forEach((button) => button.addEventListener("click", () => add(named(button.dataset.profile))));
  form.addEventListener("input", review);
  [form.elements.tenant, form.elements.ends_at].forEach((field) => field.addEventListener("change", readAvailability));
  if (tenants.length > 1) readAvailability();
  setInterval(() => document.hidden || readAvailability(), 5000);
  review();
}
