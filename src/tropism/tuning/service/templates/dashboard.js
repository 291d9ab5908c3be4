// The server draws every table and escapes its text. Here, users' text goes in by textContent only.
"use strict";

const REFRESH_MILLISECONDS = 3000;
const SLIDER_STEPS = 100;
const byId = (id) => document.getElementById(id);
const make = (tag, properties, ...children) => {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
};

// `edited` holds what the operator has touched, which a refresh must leave alone.
const state = { view: null, edited: new Set(), previews: 0, views: 0, refreshFailed: false };

function complain(error) {
  byId("problem").textContent = error ? error.message : "";
  byId("problem").hidden = !error;
}

async function ask(method, path, body) {
  const token = sessionStorage.getItem("token");
  const headers = { "Content-Type": "application/json" };
  if (token) headers.Authorization = `Bearer ${token}`;
  const reply = await fetch(`v1/tuners${path}`, { method, headers, body: body && JSON.stringify(body) });
  byId("login").hidden = reply.status !== 401;
  if (reply.status === 401) {
    document.querySelector("main").hidden = true;
    throw token ? new Error("That token is not this service's.") : null;
  }
  const answer = await reply.json();
  if (!reply.ok) throw new Error(answer.detail);
  return answer;
}

const askTuner = (method, path, body) =>
  ask(method, `/${encodeURIComponent(byId("tuner").value)}${path}`, body);

function fill(select, names, chosen) {
  select.replaceChildren(...names.map((name) => make("option", { value: name }, name)));
  select.selectedIndex = Math.min(chosen, names.length - 1);
}

function drawSliders({ metrics, weights }) {
  const total = Object.values(weights).reduce((sum, weight) => sum + weight, 0);
  byId("sliders").replaceChildren(...metrics.map((name) => {
    const share = total ? (Object.hasOwn(weights, name) ? weights[name] / total : 0) : 1 / metrics.length;
    const slider = make("input", { type: "range", max: SLIDER_STEPS, value: Math.round(SLIDER_STEPS * share) });
    return make("label", {}, name, slider, make("output", {}, slider.value));
  }));
}

function drawKnobs({ knobs }) {
  byId("knobs").replaceChildren(...knobs.map(({ name, value, options, low, high }) => {
    const field = options
      ? make("select", {})
      : make("input", { type: "number", min: low, max: high, step: "any", required: true });
    if (options) fill(field, options.map(String), options.indexOf(value));
    else field.value = Number.isInteger(value) ? value : Math.min(Math.max(+value.toPrecision(4), low), high);
    return make("label", {}, name, field);
  }));
}

function draw(view) {
  const fresh = !state.view;
  state.view = view;
  document.querySelector("main").hidden = false;
  for (const [id, html] of Object.entries(view.html)) byId(id).innerHTML = html;
  if (fresh) ["across", "up"].forEach((id, index) => fill(byId(id), view.metrics, index));
  byId("trading").hidden = view.metrics.length < 2;
  for (const [id, figure] of Object.entries(view.charts)) {
    byId(id).hidden = !figure;
    const options = { responsive: true, displayModeBar: false };
    if (figure) Plotly.react(id, figure.data, { ...figure.layout, uirevision: byId("tuner").value }, options);
  }
  const untouched = (id) => !state.edited.has(id) && (fresh || !byId(id).contains(document.activeElement));
  if (untouched("sliders")) drawSliders(view);
  if (untouched("knobs")) drawKnobs(view);
  byId("pause").disabled = view.mode === "paused";
  byId("resume").disabled = view.mode === "tuning";
}

async function refresh() {
  const turn = ++state.views;
  try {
    if (byId("tuner").hidden) {
      fill(byId("tuner"), (await ask("GET", "")).tuners, 0);
      byId("tuner").hidden = false;
    }
    const pair = state.view ? ["across", "up"].map((id) => ["pair", byId(id).value]) : [];
    const view = await askTuner("GET", `/dashboard?${new URLSearchParams(pair)}`);
    if (turn === state.views) draw(view);
    if (state.refreshFailed) complain(null);
    state.refreshFailed = false;
  } catch (error) {
    state.refreshFailed = true;
    complain(error);
  }
}

async function order(method, path, body) {
  try {
    await askTuner(method, path, body);
    complain(null);
  } catch (error) {
    complain(error);
  }
  await refresh();
}

const weights = () => Object.fromEntries(
  [...byId("sliders").querySelectorAll("input")].map((slider, i) => [state.view.metrics[i], +slider.value]),
);

function editGoal(editing) {
  state.edited[editing ? "add" : "delete"]("sliders");
  byId("apply").disabled = byId("discard").disabled = !editing;
  if (!editing) byId("preview").textContent = "Move a slider to see what it would do, before you apply it.";
  return ++state.previews;
}

byId("sliders").oninput = async ({ target }) => {
  target.nextSibling.textContent = target.value;
  const turn = editGoal(true);
  await new Promise((done) => setTimeout(done, 80));
  if (turn !== state.previews) return;
  try {
    const { html } = await askTuner("POST", "/best", { goal: { weights: weights() } });
    if (turn === state.previews) byId("preview").innerHTML = html;
  } catch (error) {
    byId("preview").textContent = error ? error.message : "";
  }
};
byId("apply").onclick = () => (editGoal(false), order("PUT", "/goal", { weights: weights() }));
byId("discard").onclick = () => (editGoal(false), drawSliders(state.view));
for (const id of ["pause", "resume", "rollback"]) byId(id).onclick = () => order("POST", `/${id}`);
byId("knobs").oninput = () => state.edited.add("knobs");
byId("pinning").onsubmit = (event) => {
  event.preventDefault();
  const fields = byId("knobs").querySelectorAll("input, select");
  const setting = state.view.knobs.map(({ name, options }, i) =>
    [name, options ? options[fields[i].selectedIndex] : +fields[i].value]);
  state.edited.delete("knobs");
  order("POST", "/pin", { setting: Object.fromEntries(setting) });
};
byId("across").onchange = byId("up").onchange = refresh;
byId("tuner").onchange = () => {
  state.view = null;
  state.edited.clear();
  editGoal(false);
  refresh();
};
byId("login").onsubmit = (event) => {
  event.preventDefault();
  sessionStorage.setItem("token", byId("token").value.trim());
  byId("token").value = "";
  refresh();
};

(async function keepFresh() {
  if (!document.hidden && byId("login").hidden) await refresh();
  setTimeout(keepFresh, REFRESH_MILLISECONDS);
})();
