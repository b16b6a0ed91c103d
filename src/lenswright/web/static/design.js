// The Design tab.

import { Problem, element, get, post } from "./api.js";
import { Files, endsIn } from "./files.js";
import { Form } from "./form.js";
import { Gallery } from "./gallery.js";
import { go, onPlace, place } from "./place.js";
import { Run, counted } from "./run.js";
import { showSheet } from "./views.js";

const CHECK_MS = 400;
const DERIVED = ["Aperture", "Half field"];

const panel = document.querySelector("#design");
const part = (selector) => panel.querySelector(selector);
const form = new Form(part("form"));
const files = new Files(form, filesChanged);
const gallery = new Gallery(part(".overview"), (lens, versus) => go({ lens, versus }));
const run = new Run(panel, (job) => `${counted(job.lenses.length, "design")}, ranked by ${job.ranked_by}`, jobChanged);
const presets = [...panel.querySelectorAll("[data-spec]")];
let checks = 0;
let shown = {};
let timer, started;

const request = () => ({ spec: {}, ...form.read(), catalogs: files.all.map((file) => file.id) });

function fill(body, prefix) {
  part(".terms").value = body.spec.microscope ? "microscope" : "lens";
  chooseTerms();
  form.fill(body, prefix);
  pressPreset();
  check();
}

function chooseTerms() {
  for (const set of panel.querySelectorAll("[data-terms]")) set.disabled = set.dataset.terms !== part(".terms").value;
}

function pressPreset(chosen) {
  for (const button of presets) button.ariaPressed = button === chosen;
}

/** Ask the server what it makes of the form. A field that is still empty draws no complaint yet. */
async function check({ complain = false } = {}) {
  const mine = ++checks;
  const [summary, problem] = await post("/api/designs/check", request()).then((found) => [found], (why) => [{}, why]);
  if (mine !== checks) return;
  part(".derived").textContent = DERIVED.map((key) => summary[key] ?? "").join("\n");
  if (!complain) return;
  form.complain(problem, { focus: false });
  const blamed = [...form.root.querySelectorAll("[aria-invalid]")];
  if (blamed.length && blamed.every((control) => !control.value)) form.complain(null);
}

async function filesChanged(added) {
  const other = added.find((file) => !endsIn(".agf")(file) && !endsIn(".toml")(file));
  files.set(files.all.filter(endsIn(".agf")));
  if (other) throw new Problem({ error: `${other.name} is no .toml specification or .agf catalog. A lens goes under “Open a lens”.` });
  const spec = added.findLast(endsIn(".toml"));
  if (!spec) return;
  const { values, notes } = await get(`/api/files/${spec.id}/spec`);
  fill({ spec: values }, "spec.");
  if (notes.length) form.whole.textContent = notes.join(" ");
}

function jobChanged(job, before) {
  if (job && !before && job.id !== started) {
    files.set(job.files);
    fill(job.request);
  }
  if (job?.problem) form.pointAt(job.problem);
  gallery.show(job);
  showPlace(place());
}

function showPlace({ lens, versus }) {
  const lenses = run.job?.lenses ?? [];
  const key = lenses.length ? lens : undefined;
  part(".empty").hidden = Boolean(run.job);
  part(".overview").hidden = !lenses.length || Boolean(key);
  part(".detail").hidden = !key;
  showSheet(part(".sheet"), run.job?.id, key, versus);
  if (key) showStrip(lenses, key, versus);
  if (key && !shown.key) part(".sheet").focus({ preventScroll: true });
  if (key && (!shown.key || !versus !== !shown.versus)) part(".run").scrollIntoView();
  if (shown.key && !key) gallery.focus(shown.key);
  shown = { key, versus };
}

function showStrip(lenses, key, versus) {
  const ranks = part(".ranks");
  const focused = [...ranks.children].indexOf(document.activeElement);
  const button = (one, index) => {
    const onclick = () => go({ lens: one.key, versus: one.key === versus ? null : versus }, { replace: true });
    return element("button", { type: "button", ariaPressed: one.key === key, ariaLabel: one.name, onclick }, index + 1);
  };
  ranks.replaceChildren(...lenses.map(button));
  ranks.children[focused]?.focus();
  const others = lenses.filter((one) => one.key !== key);
  part(".versus").replaceChildren(
    new Option(versus ? "End the comparison" : "Compare with…", ""),
    ...others.map((one) => new Option(`Beside ${one.name}`, one.key, false, one.key === versus)),
  );
  part(".displaced").hidden = [key, versus ?? key].every((each) => lenses.some((one) => one.key === each));
}

const closeSheet = () => go({ lens: null, versus: null });

for (const button of presets) {
  button.onclick = () => {
    fill({ spec: JSON.parse(button.dataset.spec) }, "spec.");
    pressPreset(button);
  };
}
part(".terms").addEventListener("input", chooseTerms);
part(".back").onclick = closeSheet;
part(".versus").onchange = (event) => go({ versus: event.target.value }, { replace: true });

form.root.addEventListener("input", (event) => {
  if (event.target.type === "file") return;
  pressPreset();
  clearTimeout(timer);
  timer = setTimeout(check, CHECK_MS, { complain: true });
});

form.root.onsubmit = (event) => {
  event.preventDefault();
  clearTimeout(timer);
  check();
  form.attempt(async () => {
    await files.settled();
    started = await run.replace("/api/designs", request());
    go({ design: started, lens: null, versus: null });
    // Tab now leads to the results.
    if (event.submitter === document.activeElement) part(".work").focus({ preventScroll: true });
  });
};

part(".detail").addEventListener("keydown", (event) => {
  if (event.key === "Escape") closeSheet();
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (!step || event.altKey || event.target.matches("select")) return;
  const buttons = [...part(".ranks").children];
  buttons[buttons.findIndex((one) => one.ariaPressed === "true") + step]?.click();
});

presets[1].click();
onPlace((now) => {
  // Going back to a run fills the form with its specification again.
  if (now.design !== started) started = null;
  run.follow(now.design);
  showPlace(now);
});
