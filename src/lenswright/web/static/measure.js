// The Measure tab: a panel for each instrument.

import { Problem, get } from "./api.js";
import { Files, endsIn, offer } from "./files.js";
import { Form } from "./form.js";
import { go, onPlace } from "./place.js";
import { Run, counted, isActive } from "./run.js";
import { showReport } from "./views.js";

const isSetup = endsIn(".toml");

const METHODS = {
  hartmann: {
    table: "bench",
    complete(body, ids) {
      if (!body.reference) throw new Problem({ fields: { reference: "Choose the frame that was taken without a lens." } });
      return { bench: {}, ...body, frames: ids.filter((id) => id !== body.reference) };
    },
    outcome({ measured: { frames } }) {
      const refused = frames.filter((row) => row.error).length;
      const flagged = frames.filter((row) => row.flags?.length).length;
      const remarks = [flagged && `${flagged} flagged`, refused && `${refused} refused`];
      return [counted(frames.length, "frame"), ...remarks.filter(Boolean)].join(", ");
    },
  },
  confocal: {
    table: "setup",
    complete: (body, scans) => ({ setup: {}, ...body, scans }),
    outcome: ({ measured }) => counted(measured.lenses, "lens", "lenses"),
  },
};

function setUp(method, { table, complete, outcome }) {
  const panel = document.getElementById(method);
  const part = (selector) => panel.querySelector(selector);
  const form = new Form(part("form"));
  const files = new Files(form, filesChanged);
  const run = new Run(panel, outcome, jobChanged);
  let simulated = false;
  let filled;

  function offerReference(added) {
    const likely = added.filter((file) => /(?<![a-z])ref(erence)?(?![a-z])/i.test(file.name));
    const menu = part("[name=reference]");
    if (menu) offer(menu, files.all, likely.length === 1 ? likely[0] : null, "Choose…");
  }

  async function filesChanged(added) {
    // The example's frames and set-up must never be taken for the user's own.
    if (simulated && added.length) {
      files.set(added);
      form.fill({});
      simulated = false;
    }
    files.set(files.all.filter((file) => !isSetup(file)));
    offerReference(added.filter((file) => !isSetup(file)));
    const setups = added.filter(isSetup);
    if (setups.length > 1) {
      throw new Problem({ error: `Add just one of ${setups.map((file) => file.name).join(" and ")} again.` });
    }
    if (setups.length) form.fill({ [table]: (await get(`/api/files/${setups[0].id}/${table}`)).values }, `${table}.`);
  }

  function jobChanged(job) {
    // An example's request is known only once it has been simulated.
    if (job && job.id !== filled && table in job.request) {
      filled = job.id;
      simulated = job.simulated;
      files.set(job.files);
      offerReference([]);
      form.fill(job.request);
    }
    if (job?.problem) form.pointAt(job.problem);
    part(".empty").hidden = Boolean(job);
    const ready = !isActive(job) && job?.downloads.includes("report.html");
    showReport(part(".report"), ready ? `/api/jobs/${job.id}/downloads/report.html` : undefined);
  }

  form.root.onsubmit = (event) => {
    event.preventDefault();
    form.attempt(async () => {
      await files.settled();
      filled = await run.replace(`/api/${method}`, complete(form.read(), files.all.map((file) => file.id)));
      go({ [method]: filled });
    });
  };
  part(".example").onclick = () => form.attempt(async () => go({ [method]: await run.replace(`/api/${method}/example`) }));
  for (const button of panel.querySelectorAll("[data-method]")) {
    button.onclick = () => {
      go({ method: button.dataset.method }, { replace: true });
      document.querySelector(`#${button.dataset.method} [aria-pressed=true]`).focus();
    };
  }

  offerReference([]);
  onPlace((now) => {
    panel.hidden = (now.method === "confocal") !== (method === "confocal");
    run.follow(now[method]);
  });
}

for (const [method, particulars] of Object.entries(METHODS)) setUp(method, particulars);
