// The tabs, the banner and the download links.

import { download, element, get } from "./api.js";
import { go, onPlace } from "./place.js";
import "./design.js";
import "./open.js";
import "./measure.js";

const WARMING = "Loading the optics. The very first start compiles them for this processor, which takes about a minute.";
const tabs = [...document.querySelectorAll("[role=tab]")];

for (const [index, tab] of tabs.entries()) {
  tab.onclick = () => go({ tab: tab.dataset.tab }, { replace: true });
  tab.onkeydown = (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    const next = step && !event.altKey ? tabs.at((index + step) % tabs.length) : null;
    next?.click();
    next?.focus();
  };
}

onPlace((now) => {
  const chosen = tabs.find((tab) => tab.dataset.tab === now.tab) ?? tabs[0];
  for (const tab of tabs) {
    Object.assign(tab, { ariaSelected: tab === chosen, tabIndex: tab === chosen ? 0 : -1 });
    document.getElementById(tab.dataset.tab).hidden = tab !== chosen;
  }
});

addEventListener("click", async (event) => {
  const link = event.target.closest(".downloads a");
  if (!link) return;
  event.preventDefault();
  const bar = link.parentElement.parentElement;
  bar.querySelector(".refused")?.remove();
  link.ariaBusy = true;
  await download(link.href).catch((problem) => bar.append(element("p", { className: "error refused", role: "alert" }, problem.message)));
  link.ariaBusy = null;
});

const banner = document.getElementById("banner");
try {
  while (!(await get("/api/status")).ready) {
    if (banner.hidden) Object.assign(banner, { hidden: false, textContent: WARMING });
    await new Promise((done) => setTimeout(done, 300));
  }
  banner.hidden = true;
} catch (problem) {
  Object.assign(banner, { hidden: false, textContent: problem.message });
}
