// The layouts and the trade-off plot of a design run.

import { element } from "./api.js";
import { frameOf, load } from "./views.js";

const SCALE_HEIGHT = 20; // of a sketch's z scale, below its frame
const SCALE_OVERHANG = 6;

export class Gallery {
  #marked = null;

  /** `open` is given one lens's key, or two to compare. */
  constructor(root, open) {
    Object.assign(this, { root, open });
    this.cards = root.querySelector(".gallery");
    root.addEventListener("click", (event) => this.#clicked(event.target));
    root.addEventListener("keydown", (event) => this.#pressed(event));
    for (const type of ["pointerover", "focusin"]) {
      root.addEventListener(type, (event) => this.#light(event.target.closest("[data-rank]")?.dataset.rank));
    }
    root.addEventListener("pointerleave", () => this.#light());
    for (const menu of root.querySelectorAll("[data-axis]")) menu.onchange = () => this.show(this.job);
  }

  show(job) {
    if (job?.id !== this.job?.id) this.#marked = null;
    this.job = job;
    const axes = [...this.root.querySelectorAll("[data-axis]")].map((menu) => [menu.dataset.axis, menu.value]);
    const keys = job?.lenses.map((one) => one.key).join("");
    const url = keys && `/views/${job.id}/gallery?${new URLSearchParams([...axes, ["of", keys]])}`;
    if (!url) this.root.querySelector(".trade-off").replaceChildren();
    load(this.cards, url, (html) => this.#draw(html), { quietly: true });
  }

  focus(key) {
    (this.cards.querySelector(`[data-key="${CSS.escape(key)}"] .pick`) ?? this.cards.querySelector(".pick"))?.focus();
  }

  #draw(html) {
    const [cards, plotted] = element("div", { innerHTML: html }).children;
    const controls = () => [...this.cards.querySelectorAll("button, input")];
    const focused = controls().indexOf(document.activeElement);
    this.cards.replaceChildren(cards);
    this.root.querySelector(".trade-off").replaceChildren(plotted);
    if (focused >= 0) (controls()[focused] ?? controls()[0]).focus({ preventScroll: true });
    this.#showMark();

    for (const svg of cards.querySelectorAll("svg")) {
      const { x, y, width, height } = frameOf(svg);
      const box = [x - SCALE_OVERHANG, y, width + 2 * SCALE_OVERHANG, height + SCALE_HEIGHT];
      svg.setAttribute("viewBox", box.join(" "));
      svg.setAttribute("width", box[2]);
      svg.setAttribute("height", box[3]);
    }
    const { x, y, width, height, whole } = frameOf(plotted.querySelector("svg"));
    Object.assign(plotted.querySelector(".points").style, {
      left: `${(100 * x) / whole.width}%`,
      top: `${(100 * y) / whole.height}%`,
      width: `${(100 * width) / whole.width}%`,
      height: `${(100 * height) / whole.height}%`,
    });
  }

  #clicked(target) {
    const key = target.closest("[data-key]")?.dataset.key;
    if (!key) return;
    if (!target.closest(".mark")) this.open(key);
    else if (target.type === "checkbox") this.#mark(key);
  }

  #mark(key) {
    const first = this.#marked;
    this.#marked = first ? null : key;
    this.#showMark();
    if (first && first !== key) this.open(first, key);
  }

  /** A mark stays with its lens. If the search displaces the lens, the mark goes too. */
  #showMark() {
    const boxes = [...this.cards.querySelectorAll(".mark input")];
    for (const box of boxes) box.checked = box.closest(".card").dataset.key === this.#marked;
    if (!boxes.some((box) => box.checked)) this.#marked = null;
  }

  #pressed(event) {
    const card = event.target.closest(".card");
    if (!card || event.ctrlKey || event.metaKey || event.altKey) return;
    const cards = [...card.parentElement.children];
    const across = cards.filter((one) => one.offsetTop === cards[0].offsetTop).length;
    const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -across, ArrowDown: across }[event.key];
    if (step) cards[cards.indexOf(card) + step]?.querySelector(".pick").focus();
    else if (event.key.toLowerCase() === "c") this.#mark(card.dataset.key);
    else return;
    event.preventDefault();
  }

  #light(rank) {
    for (const one of this.root.querySelectorAll("[data-rank]")) one.classList.toggle("lit", one.dataset.rank === rank);
  }
}
