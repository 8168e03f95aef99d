// Search ranks the page about a thing above the many names in the API that contain it.
var Scorer = {
  objNameMatch: 11, objPartialMatch: 2, objPrio: { 0: 0, 1: 5, 2: -5 }, objPrioDefault: 0,
  title: 15, partialTitle: 7, term: 5, partialTerm: 2,
  score([, title, anchor, , score]) {
    const query = (new URLSearchParams(location.search).get("q") ?? "").trim().toLowerCase();
    if (anchor || !title.toLowerCase().includes(query)) return score;
    const subject = title.toLowerCase().split(/[:,]/)[0].replace(/^the /, "");
    return score + (subject === query ? 40 : 20);
  },
};

function before(element, tag, className, text) {
  const added = Object.assign(document.createElement(tag), { className, textContent: text });
  element.before(added);
  return added;
}

function inScrollingBox(element) {
  const box = before(element, "div", "scrolls", "");
  box.append(element);
  return box;
}

// A box that is cut off says so, or a table would look complete.
function hintWhenCutOff(box) {
  const hint = before(box, "p", "scroll-hint", "Scroll sideways to see the rest →");
  const observer = new ResizeObserver(() => {
    hint.hidden = box.scrollWidth <= box.clientWidth + 2;
    box.tabIndex = hint.hidden ? -1 : 0;
  });
  for (const element of [box, ...box.children]) observer.observe(element);
}

function makeEnlargeable(image) {
  const box = inScrollingBox(image);
  const button = Object.assign(document.createElement("button"), { className: "enlarge" });
  const show = (large) => {
    box.classList.toggle("enlarged", large);
    button.textContent = large ? "Fit to the screen" : "Enlarge";
  };
  button.onclick = image.onclick = () => show(!box.classList.contains("enlarged"));
  show(false);
  box.after(button);
}

document.addEventListener("DOMContentLoaded", () => {
  const each = (selector, action) => document.querySelectorAll(selector).forEach(action);
  each("figure.result > img", makeEnlargeable);
  each(".bd-article table.table:not(.pst-scrollable-table-container > *)", inScrollingBox);
  each(".bd-article :is(.scrolls, .pst-scrollable-table-container, div.math)", hintWhenCutOff);
});
