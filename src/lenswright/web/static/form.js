// A form as a request's body. Values go as they were typed: the server alone judges them.

import { Problem } from "./api.js";

// A comma between digits is no separator, so that a decimal comma is refused and not misread.
const SEPARATOR = /[\s;]+|,(?!\d)|(?<!\d),/;
const KEY = /\b[a-z]+(_[a-z]+)+\b|\b[a-z]+(?= = )|\b(efl|sequence)\b/g;

export class Form {
  constructor(root) {
    this.root = root;
    this.whole = root.querySelector(".error.whole");
    for (const choice of root.querySelectorAll(".instead")) {
      choice.addEventListener("change", () => restate(choice));
    }
    root.addEventListener("input", () => this.count());
  }

  get controls() {
    return [...this.root.querySelectorAll("[name]:enabled")];
  }

  read() {
    const body = {};
    for (const control of this.controls) {
      if (!isSet(control)) continue;
      const keys = control.name.split(".");
      const last = keys.pop();
      const table = keys.reduce((outer, key) => (outer[key] ??= {}), body);
      if (control.type !== "checkbox") table[last] = typed(control);
      else if (control.hasAttribute("value")) (table[last] ??= []).push(control.value);
      else table[last] = true;
    }
    return withLists(body);
  }

  /** Show these values, and empty the other fields whose keys begin with `prefix`. */
  fill(body, prefix = "") {
    const values = new Map(flattened(body));
    for (const choice of this.root.querySelectorAll(".instead")) {
      choice.value = ([...choice.options].find((one) => values.has(one.value)) ?? choice[0]).value;
      restate(choice);
    }
    for (const control of this.root.querySelectorAll("[name]")) {
      if (!control.name.startsWith(prefix)) continue;
      const value = values.get(control.name);
      if (control.type === "checkbox") {
        control.checked = Array.isArray(value) ? value.includes(control.value) : value === true;
      } else {
        control.value = [value ?? ""].flat().join(control.dataset.kind === "list" ? ", " : "-");
        if (control.selectedIndex < 0) control.selectedIndex = 0;
      }
    }
    this.count();
    this.complain(null);
  }

  /** Put each message beside its field, and any other above the button. */
  complain(problem, { focus = true } = {}) {
    for (const line of this.root.querySelectorAll(".error")) line.textContent = "";
    for (const control of this.root.querySelectorAll("[aria-invalid]")) control.ariaInvalid = null;
    if (!problem) return;
    const messages = Object.entries(problem.fields ?? {});
    for (const [key, message] of messages.length ? messages : [["", problem.message]]) {
      const control = this.#blamed(key, message);
      const line = control?.closest(".field").querySelector(".error") ?? this.whole;
      // Beside its field, a message need not name the key and the value again.
      const words = control && key ? message.replace(/^[\w.]+( = .*?)?: (it )?/, "") : message;
      line.textContent = `${line.textContent} ${words.replace(/^should/, "It should")}`.trim();
      control?.setAttribute("aria-invalid", "true");
      control?.closest("details")?.setAttribute("open", "");
    }
    if (focus) this.root.querySelector("[aria-invalid]")?.focus();
  }

  /** Mark the fields behind a job's failure. The job's own bar gives the whole message. */
  pointAt(problem) {
    this.complain(new Problem(problem), { focus: false });
    this.whole.textContent = "";
  }

  /** Run an action of the user's, and show why if it is refused. */
  async attempt(action) {
    this.complain(null);
    try {
      await action();
    } catch (problem) {
      this.complain(problem);
    }
  }

  /** A folded group says how many of its fields are set. */
  count() {
    for (const group of this.root.querySelectorAll("details")) {
      const changed = (one) => isSet(one) && one.selectedIndex !== 0;
      const set = [...group.querySelectorAll("[name]")].filter(changed).length;
      group.querySelector(".count").textContent = set ? `${set} set` : "";
    }
  }

  #blamed(key, message) {
    const fields = this.controls.filter((one) => one.closest(".field"));
    const called = (name) => {
      const alike = fields.filter((one) => `.${one.name.replace(/\.\d+/, "")}`.endsWith(`.${name}`));
      return alike.find((one) => one.value && message.includes(one.value)) ?? alike[0];
    };
    if (key) return called(key) ?? fields.find((one) => `.${one.name}`.includes(`.${key}.`));
    // Any other message goes beside the field whose label or value it quotes, or the first it names.
    const quotes = (one) =>
      message.includes(`“${one.labels[0]?.textContent}”`) ||
      (one.type === "text" && [typed(one)].flat().some((value) => value && message.includes(`'${value}'`)));
    return fields.find(quotes) ?? message.match(KEY)?.map(called).find(Boolean);
  }
}

const isSet = (control) => (control.type === "checkbox" ? control.checked : control.value.trim() !== "");

function typed(control) {
  const text = control.value.trim();
  if (control.dataset.kind === "list") return text.split(SEPARATOR).filter(Boolean);
  return control.dataset.kind === "number" ? text.replaceAll("−", "-") : text;
}

/** Make a field stand for the key that its menu names. */
function restate(choice) {
  const option = choice.selectedOptions[0];
  const input = choice.parentElement.querySelector("input");
  // The number was in another unit.
  if (input.name !== option.value) input.value = "";
  Object.assign(input, { name: option.value, ariaLabel: option.text });
  choice.parentElement.querySelector(".unit").textContent = option.dataset.unit;
}

const isTable = (value) => value?.constructor === Object;

/** Numbered tables, as in cover_glass.0.gap, form a list. */
function withLists(table) {
  const entries = Object.entries(table).map(([key, value]) => [key, isTable(value) ? withLists(value) : value]);
  return /^\d/.test(entries[0]?.[0]) ? entries.map(([, value]) => value) : Object.fromEntries(entries);
}

function flattened(table, prefix = "") {
  return Object.entries(table).flatMap(([key, value]) =>
    isTable([value].flat()[0]) ? flattened(value, `${prefix}${key}.`) : [[prefix + key, value]],
  );
}
