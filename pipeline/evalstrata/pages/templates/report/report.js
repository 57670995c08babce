"use strict";
// Searches and pages each list of cards. It only hides and shows them, and writes no markup.
const FIRST = 5, MORE = 25;
const fold = (text) => text.normalize("NFKC").toLowerCase();

for (const list of document.querySelectorAll(".cards")) {
  const [search, kind, released, count, nothing, more] = [
    "[type=search]", "select", "[type=checkbox]", "output", ".nothing", "button",
  ].map((selector) => list.querySelector(selector));
  const cards = [...list.querySelectorAll("article")];
  const texts = cards.map((card) => fold(card.textContent));
  let room = FIRST;

  const show = () => {
    const words = fold(search.value).split(/\s+/);
    let found = 0;
    cards.forEach((card, at) => {
      const fits = (!kind.value || card.dataset.kind === kind.value)
        && (!released.checked || "released" in card.dataset)
        && words.every((word) => texts[at].includes(word));
      card.hidden = !fits || ++found > room;
    });
    count.value = `${found} / ${cards.length}`;
    nothing.hidden = found > 0;
    more.hidden = found <= room;
  };

  const controls = list.querySelector(".controls");
  controls.addEventListener("input", () => { room = MORE; show(); });
  more.addEventListener("click", () => { room += MORE; show(); });
  controls.hidden = false;
  show();
}
