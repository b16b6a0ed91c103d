// The tab that analyses and improves a lens file.

import { get, post } from "./api.js";
import { Files, endsIn, offer } from "./files.js";
import { Form } from "./form.js";
import { go, onPlace, place } from "./place.js";
import { Run } from "./run.js";
import { load, showSheet } from "./views.js";

const panel = document.querySelector("#open");
const part = (selector) => panel.querySelector(selector);
const reading = new Form(part(".reading"));
const improving = new Form(part(".improving"));
const files = new Files(reading, filesChanged);
const run = new Run(panel, (job) => (job.stopped ? "the best lens so far" : "Finished"), improvementChanged);
const [isCatalog, isSpec] = [endsIn(".agf"), endsIn(".toml")];
const isLens = (file) => !isCatalog(file) && !isSpec(file);
let opened = null;
let wanted;

function offerFiles(added = []) {
  offer(part("[name=file]"), files.all.filter(isLens), added.find(isLens));
  offer(part("[name=spec_file]"), files.all.filter(isSpec), added.find(isSpec), "From the lens");
  part("[name=file]").parentElement.hidden = files.all.filter(isLens).length < 2;
}

async function filesChanged(added) {
  offerFiles(added);
  if (added.some(isLens)) part("[name=configuration]").value = "";
  if (!added.length || !added.every(isSpec)) await openLens();
}

async function openLens() {
  const body = { ...reading.read(), catalogs: files.all.filter(isCatalog).map((file) => file.id) };
  let job = null;
  try {
    if (body.file) job = await post("/api/lenses", body);
  } finally {
    // A file that cannot be read must not leave the last one on show.
    [opened, wanted] = [job, job?.id];
    go({ file: wanted, improve: null, view: null });
  }
}

/** After a reload, or on going back. */
async function restore(id) {
  [opened, wanted] = [null, id];
  const job = id && (await get(`/api/jobs/${encodeURIComponent(id)}`));
  if (!job || wanted !== id) return;
  opened = job;
  files.set([...files.all.filter(isSpec), ...job.files]);
  offerFiles();
  reading.fill(job.request);
  show(place());
}

function improvementChanged(job, before) {
  if (job && !before) {
    const missing = job.files.filter((file) => !files.all.some((held) => held.id === file.id));
    files.set([...files.all, ...missing]);
    offerFiles();
    improving.fill(job.request);
  }
  if (job?.problem) improving.pointAt(job.problem);
  show(place());
}

function show({ view = "both" }) {
  const [before, after] = run.job?.lenses ?? [];
  const key = opened?.lenses[0].key;
  part(".empty").hidden = Boolean(key);
  improving.root.hidden = part(".primary").disabled = !key;
  part(".strip").hidden = !after;
  for (const button of panel.querySelectorAll("[data-view]")) button.ariaPressed = button.dataset.view === view;
  if (!after || view === "file") showSheet(part(".sheet"), opened?.id, key);
  else if (view === "after") showSheet(part(".sheet"), run.job.id, after.key);
  else showSheet(part(".sheet"), run.job.id, before.key, after.key);
  load(part(".locks"), key && `/views/${opened.id}/lenses/${key}/locks`, (html) => {
    part(".locks").innerHTML = html;
    if (run.job) improving.fill(run.job.request);
    improving.count();
  });
}

reading.root.onsubmit = (event) => event.preventDefault();
reading.root.onchange = (event) => {
  if (event.target.name) reading.attempt(openLens);
};
improving.root.onsubmit = (event) => {
  event.preventDefault();
  const url = `/api/jobs/${opened.id}/lenses/${opened.lenses[0].key}/improve`;
  improving.attempt(async () => go({ improve: await run.replace(url, improving.read()), view: null }));
};
for (const button of panel.querySelectorAll("[data-view]")) {
  button.onclick = () => go({ view: button.dataset.view }, { replace: true });
}

offerFiles();
onPlace((now) => {
  if (now.file !== wanted) reading.attempt(() => restore(now.file));
  run.follow(now.improve);
  show(now);
});
