// What a reader would find wrong with the open page. test_site.py runs it in a browser.
async () => {
  const faults = new Set();
  const all = (selector) => [...document.querySelectorAll(`article.bd-article :is(${selector})`)];
  const nextFrame = () => new Promise(requestAnimationFrame);

  await window.MathJax?.startup?.promise;
  document.head.insertAdjacentHTML("beforeend", "<style>* { transition: none !important }</style>");
  all("details").forEach((details) => (details.open = true));
  all(".toggle-hidden").forEach((box) => box.classList.remove("toggle-hidden"));
  await nextFrame();
  await nextFrame();

  if (document.documentElement.scrollWidth > innerWidth) faults.add("wider than the screen");
  if (all("mjx-merror, .math:not(:has(mjx-container))").length) faults.add("unrendered maths");
  for (const image of all("figure.result img")) {
    const caption = image.closest("figure").querySelector("figcaption");
    if (!(image.naturalWidth && image.alt && caption.textContent)) faults.add("a bare figure");
  }
  for (const wide of all("table:not(.field-list), div.math mjx-math")) {
    const box = wide.closest(".scrolls, .pst-scrollable-table-container, div.math");
    const [inner, outer] = [wide, box ?? all("h1")[0]].map((part) => part.getBoundingClientRect());
    const name = wide.textContent.trim().replace(/\s+/g, " ").slice(0, 30);
    if (inner.left < outer.left - 2) faults.add(`opens past its start: ${name}`);
    const hint = box?.previousElementSibling;
    if (inner.right > outer.right + 4 && !hint?.matches(".scroll-hint:not([hidden])")) {
      faults.add(`cut off without a hint: ${name}`);
    }
  }

  // Contrast as WCAG 2 defines it, against all the layers behind the text.
  const LEAST_CONTRAST = 4.5;
  const painted = (colour, ground) => {
    const [red, green, blue, opacity = 1] = colour.match(/[\d.]+/g).map(Number);
    return [red, green, blue].map((value, i) => opacity * value + (1 - opacity) * ground[i]);
  };
  const behind = (element) =>
    element
      ? painted(getComputedStyle(element).backgroundColor, behind(element.parentElement))
      : [255, 255, 255];
  const luminance = (channels) =>
    channels
      .map((value) => value / 255)
      .map((value) => (value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4))
      .reduce((sum, value, i) => sum + value * [0.2126, 0.7152, 0.0722][i], 0);
  const hasText = (element) => [...element.childNodes].some((node) => node.data?.trim());
  const texts = all("*").filter(
    (element) => hasText(element) && element.checkVisibility({ visibilityProperty: true }),
  );
  for (const theme of ["light", "dark"]) {
    document.documentElement.dataset.theme = theme;
    for (const element of texts) {
      const ground = behind(element);
      const pair = [painted(getComputedStyle(element).color, ground), ground].map(luminance);
      const contrast = (Math.max(...pair) + 0.05) / (Math.min(...pair) + 0.05);
      if (contrast < LEAST_CONTRAST) {
        const name = `${element.parentElement.localName} > ${element.localName}.${element.className}`;
        faults.add(`${theme} contrast of ${contrast.toFixed(1)} in ${name}`);
      }
    }
  }
  return [...faults];
}
