// The bar that follows a job: its progress, its Stop button, its notes and its downloads.

import { element, get, post } from "./api.js";

const PHASES = { compiling: "Waiting for the optics to load", "": "Starting" };
const DOWNLOADS = {
  "report.html": "Report",
  "designs.zip": "All designs",
  "spec.toml": "Specification",
  "results.csv": "Results as CSV",
};
const RETRY_MS = 1000;

export const isActive = (job) => job?.state === "queued" || job?.state === "running";

export class Run {
  job = null;
  #id;
  #reveal;
  #following = new AbortController();

  /** `changed` is called whenever the job's state or results change, with the job as it was before. */
  constructor(panel, outcome, changed) {
    Object.assign(this, { outcome, changed, root: panel.querySelector(".run") });
    this.#part(".stop").onclick = () => this.#act("stop");
    this.#part(".further")?.addEventListener("click", () => this.#act("further"));
  }

  /** Show this job, or none. */
  follow(id) {
    if (id === this.#id) return;
    this.#id = id;
    this.#update(null);
    this.#poll();
  }

  /** Start a job in place of this one, which would otherwise keep it waiting. */
  async replace(url, body) {
    const earlier = this.job;
    const job = await post(url, body);
    // If that fails, the server has forgotten the job or will find it abandoned.
    if (isActive(earlier)) await post(`/api/jobs/${earlier.id}/stop`).catch(() => {});
    this.#reveal = job.id;
    return job.id;
  }

  async #act(action) {
    try {
      await post(`/api/jobs/${this.#id}/${action}`);
      this.#poll();
    } catch (problem) {
      this.#part(".error").textContent = problem.message;
    }
  }

  // The server holds each answer back, so no timer is needed, which a hidden tab would slow down.
  async #poll() {
    this.#following.abort();
    const { signal } = (this.#following = new AbortController());
    while (this.#id && !signal.aborted) {
      try {
        this.#update(await get(`/api/jobs/${encodeURIComponent(this.#id)}?after=${this.job?.revision ?? -1}`, signal));
        if (!isActive(this.job)) return;
      } catch (problem) {
        if (signal.aborted) return;
        this.root.hidden = false;
        this.#part(".bar").hidden = true;
        this.#part(".error").textContent = problem.message;
        if (problem.status !== 0) return;
        await new Promise((done) => setTimeout(done, RETRY_MS));
      }
    }
  }

  #update(job) {
    const before = this.job;
    this.job = job;
    this.root.hidden = !job;
    if (job) this.#showProgress(job);
    if (job && job.revision === before?.revision) return;
    if (job) this.#showResults(job);
    else this.#part(".notes").replaceChildren();
    this.changed(job, before);
    // On a narrow screen the results lie below the form.
    if (job && job.id === this.#reveal && !before) this.root.scrollIntoView();
  }

  #showProgress(job) {
    const active = isActive(job);
    const [status, stop, further] = [".status", ".stop", ".further"].map((name) => this.#part(name));
    const words = this.#words(job);
    if (status.textContent !== words) status.textContent = words;
    this.#part(".bar").hidden = false;
    this.#part(".clock").textContent = job.seconds ? `${job.seconds.toFixed(1)} s` : "";
    this.#part("progress").value = active ? job.done : 0;
    this.#part(".error").textContent = job.problem?.error ?? "";
    const focused = [stop, further].includes(document.activeElement);
    stop.hidden = !active;
    if (further) further.hidden = active || !job.lenses.length;
    if (focused) (active ? stop : further)?.focus();
  }

  #showResults(job) {
    this.#part(".notes").replaceChildren(...job.notes.map((note) => element("li", {}, note)));
    // During a further search the files are still those of the last one.
    const names = Object.keys(DOWNLOADS).filter(
      (name) => job.downloads.includes(name) && (name === "spec.toml" || !isActive(job)),
    );
    const link = (name) => element("a", { href: `/api/jobs/${job.id}/downloads/${name}`, download: name }, DOWNLOADS[name]);
    this.#part(".downloads").replaceChildren(...names.map(link));
  }

  #words(job) {
    if (isActive(job)) {
      if (job.stopped) return "Stopping";
      if (job.state === "queued" && !job.phase) return "Waiting for another job";
      return PHASES[job.phase] ?? job.phase[0].toUpperCase() + job.phase.slice(1);
    }
    const stopped = job.abandoned ? "Stopped because no page was open" : "Stopped";
    if (job.state === "cancelled") return stopped;
    if (job.state === "failed") return "No result";
    return job.stopped ? `${stopped}: ${this.outcome(job)}` : this.outcome(job);
  }

  #part(selector) {
    return this.root.querySelector(selector);
  }
}

export const counted = (count, one, many = `${one}s`) => `${count.toLocaleString("en")} ${count === 1 ? one : many}`;
