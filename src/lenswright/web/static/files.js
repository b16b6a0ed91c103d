// The files that a form holds. Each is uploaded as it is dropped, and known by its id from then on.

import { Problem, element, send } from "./api.js";

const { fileMb, storeMb, maxFiles } = document.body.dataset;
const LISTED = 50;
const zones = [];

export const endsIn = (suffix) => (file) => file.name.toLowerCase().endsWith(suffix);

export class Files {
  all = [];
  #uploads = Promise.resolve();

  /** `changed` is given the files that are new, and may throw a Problem. */
  constructor(form, changed) {
    Object.assign(this, { form, changed });
    const input = form.root.querySelector(".drop input");
    input.addEventListener("change", () => {
      this.add([...input.files]);
      input.value = "";
    });
    zones.push(this);
  }

  /** Resolves once no upload is under way. */
  settled() {
    return this.#uploads;
  }

  add(chosen) {
    this.#uploads = this.#uploads.then(() => this.form.attempt(() => this.#upload(chosen)));
  }

  set(files) {
    this.all = files;
    const rows = files.slice(0, LISTED).map((file) => this.#row(file.name, `Remove ${file.name}`, [file]));
    if (files.length > 1) rows.unshift(this.#row(element("b", {}, `${files.length} files`), "Remove all", files));
    if (files.length > LISTED) rows.push(element("li", {}, `and ${files.length - LISTED} more`));
    this.form.root.querySelector(".files").replaceChildren(...rows);
  }

  async #upload(chosen) {
    checkSizes(chosen, this.all.length);
    const status = this.form.root.querySelector(".uploading");
    const added = [];
    try {
      for (const body of chosen) {
        status.textContent = `Reading ${body.name} (${added.length + 1} of ${chosen.length})`;
        const url = `/api/files?name=${encodeURIComponent(body.name)}`;
        added.push(await (await send(url, { method: "POST", body })).json());
      }
    } finally {
      status.textContent = "";
    }
    const names = new Set(added.map((file) => file.name));
    if (names.size < added.length) throw new Problem({ error: "Two of these files have the same name." });
    this.set([...this.all.filter((file) => !names.has(file.name)), ...added]);
    await this.changed(added);
  }

  #row(words, ariaLabel, files) {
    const onclick = () => {
      this.set(this.all.filter((file) => !files.includes(file)));
      this.form.root.querySelector(".drop input").focus();
      this.form.attempt(() => this.changed([]));
    };
    const remove = element("button", { type: "button", ariaLabel, title: ariaLabel, onclick }, "✕");
    return element("li", {}, element("span", {}, words), remove);
  }
}

/** Fill a menu with files. It keeps its choice unless another is `preferred`. */
export function offer(menu, files, preferred, none) {
  const chosen = preferred?.id ?? menu.value;
  const options = files.map((file) => new Option(file.name, file.id, false, file.id === chosen));
  menu.replaceChildren(...(none ? [new Option(none, "")] : []), ...options);
}

/** A browser hides the answer to an upload that is refused half way, so it is not begun. */
function checkSizes(chosen, held) {
  const refuse = (words) => {
    throw new Problem({ error: `${words} The command line takes more.` });
  };
  const large = chosen.find((file) => file.size > 1e6 * fileMb);
  if (large) refuse(`${large.name} is larger than the page's limit of ${fileMb} MB.`);
  const total = chosen.reduce((sum, file) => sum + file.size, 0);
  if (total > 1e6 * storeMb) refuse(`These files are larger than the page's limit of ${storeMb} MB.`);
  if (held + chosen.length > maxFiles) refuse(`The page takes up to ${maxFiles} files.`);
}

/** What was dropped, with each folder replaced by the files that lie directly in it. */
async function dropped(transfer) {
  const items = [...transfer.items].map((item) => [item.webkitGetAsEntry(), item.getAsFile()]);
  const files = [];
  for (const [entry, file] of items) {
    if (!entry?.isDirectory) {
      if (file) files.push(file);
      continue;
    }
    const reader = entry.createReader();
    for (let batch; (batch = await new Promise((...ends) => reader.readEntries(...ends))).length; ) {
      const plain = batch.filter((one) => one.isFile && !one.name.startsWith("."));
      files.push(...(await Promise.all(plain.map((one) => new Promise((...ends) => one.file(...ends))))));
    }
  }
  return files.sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));
}

for (const type of ["dragover", "dragleave", "drop"]) {
  addEventListener(type, async (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dragging", type === "dragover");
    if (type === "drop") zones.find((zone) => zone.form.root.offsetParent).add(await dropped(event.dataTransfer));
  });
}
