"use strict";
const byId = (id) => document.getElementById(id);
const textOf = (element) => element.textContent.toLowerCase();
const plural = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
let index;

// Built at the first search, so that a large page opens at once.
function buildIndex() {
  return [...document.querySelectorAll(".bucket")].map((element) => ({
    element,
    count: element.querySelector(".count"),
    text: [...element.querySelectorAll(".title, .where, .who, dd")].map(textOf).join("\n"),
    cases: [...element.querySelectorAll(".case")].map((row) => ({ row, text: textOf(row) })),
  }));
}

// A case is shown when each word is in it or in its bucket.
function filter() {
  index ??= buildIndex();
  const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const stage = byId("stage").value;
  let buckets = 0;
  let failures = 0;
  for (const { element, count, text, cases } of index) {
    const wanted =
      (!stage || element.dataset.stage === stage) &&
      (!byId("unowned").checked || "unowned" in element.dataset);
    const missing = words.filter((word) => !text.includes(word));
    let matches = 0;
    for (const one of cases) {
      const match = wanted && missing.every((word) => one.text.includes(word));
      if (wanted && one.row.hidden === match) one.row.hidden = !match;
      matches += match;
    }
    element.hidden = !matches;
    count.dataset.matches = matches < cases.length ? `${matches.toLocaleString("en")} of ` : "";
    buckets += matches > 0;
    failures += matches;
  }
  byId("no-match").hidden = buckets > 0;
  byId("shown").value = `${plural(failures, "failure")} in ${plural(buckets, "bucket")}`;
}

function reveal(hash) {
  const target = byId(decodeURIComponent(hash.slice(1)));
  if (!target?.classList.contains("bucket")) return;
  if (target.hidden) {
    byId("search").value = byId("stage").value = "";
    byId("unowned").checked = false;
    filter();
  }
  target.open = true;
  target.scrollIntoView();
}

if (byId("filters")) {
  byId("filters").hidden = false;
  byId("filters").addEventListener("input", filter);
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target === byId("search")) return;
    event.preventDefault();
    byId("search").focus();
  });
  addEventListener("click", (event) => {
    const link = event.target.closest("a[href^='#']");
    if (link) reveal(link.hash);
  });
  addEventListener("hashchange", () => reveal(location.hash));
  byId("search").value = new URLSearchParams(location.search).get("q") ?? "";
  if (byId("search").value) {
    filter();
    byId("buckets").scrollIntoView();
  }
  reveal(location.hash);
}
