// Showing what the server has drawn. It has escaped every text in it.

import { element, send } from "./api.js";

const loads = new WeakMap();

/** Fetch markup for a host and hand it to `show`. A later call for the same host wins. */
export async function load(host, url, show, { quietly = false } = {}) {
  const earlier = loads.get(host);
  if (earlier?.url === url) return;
  earlier?.control.abort();
  const control = new AbortController();
  loads.set(host, { url, control });
  host.ariaBusy = url && !quietly ? "true" : null;
  if (!url) return host.replaceChildren();
  try {
    show(await (await send(url, { signal: control.signal })).text());
  } catch (problem) {
    if (control.signal.aborted) return;
    loads.delete(host);
    host.replaceChildren(element("p", { className: "error", role: "alert" }, problem.message));
  }
  host.ariaBusy = null;
}

/** A lens's sheet, or two lenses side by side. */
export function showSheet(host, job, key, other) {
  const parts = [job, "lenses", key, ...(other ? ["beside", other] : [])];
  return load(host, key && `/views/${parts.map(encodeURIComponent).join("/")}`, (html) => {
    if (host.contains(document.activeElement)) host.focus({ preventScroll: true });
    host.innerHTML = html;
    if (!other) wireSheet(host);
  });
}

/** A whole report, with its own style kept to itself. `fold` names all from its first heading on. */
export function showReport(host, url, fold) {
  return load(host, url, (html) => {
    const page = new DOMParser().parseFromString(html, "text/html");
    if (fold) {
      const rest = page.querySelectorAll("body > h2, body > h2 ~ *");
      page.body.append(element("details", {}, element("summary", {}, fold), ...rest));
    }
    const holder = element("div");
    const root = holder.attachShadow({ mode: "open" });
    const ours = element("link", { rel: "stylesheet", href: "/static/embedded.css" });
    root.append(page.querySelector("style"), ours, ...page.body.childNodes);
    root.addEventListener("click", (event) => {
      const link = event.target.closest("a[href^='#']");
      if (!link) return;
      event.preventDefault();
      root.getElementById(link.hash.slice(1)).scrollIntoView();
    });
    host.replaceChildren(holder);
  });
}

/** The frame of a chart's first panel, and the whole chart's size, in the chart's own units. */
export function frameOf(svg) {
  const frame = svg.querySelector("rect");
  const { e: x, f: y } = frame.parentNode.transform.baseVal[0].matrix;
  return { x, y, width: frame.width.baseVal.value, height: frame.height.baseVal.value, whole: svg.viewBox.baseVal };
}

function wireSheet(host) {
  const sections = host.querySelectorAll(":scope > section");
  for (const button of host.querySelectorAll("[data-jump]")) {
    button.onclick = () => sections[button.dataset.jump].scrollIntoView();
  }
  const [grade, tolerances, more] = [".grade", ".tolerances", ".aberrations"].map((name) => host.querySelector(name));
  grade.onchange = () => showReport(tolerances, `${tolerances.dataset.url}?grade=${grade.value}`, "The grade and the method");
  grade.onchange();
  const charts = more.querySelector("div");
  more.ontoggle = () => load(charts, more.dataset.url, (html) => (charts.innerHTML = html));
}
