const filterForm = queryOne(".filters");
const pages = queryAll(".pages > li");
const searchEntries = readJson("search-entries").filter(([kind]) => !(isLive && kind === "Subject"));
const RESULT_LIMIT = 40;

function containsWords(text, words) {
  return words.toLowerCase().split(/\s+/).every((word) => text.toLowerCase().includes(word));
}

async function searchSubjects(words) {
  const response = isLive && (await fetch(makeUrl("subjects", { words })).catch(() => null));
  return response?.ok ? response.json() : { subjects: [], count: 0 };
}

async function showSearchResults(words) {
  const entries = words.trim() ? searchEntries.filter(([, name, description]) => containsWords(`${name} ${description}`, words)) : [];
  const { subjects, count } = words.trim() ? await searchSubjects(words) : { subjects: [], count: 0 };
  if (words !== filterForm.words.value) return;
  const isExact = ([, name]) => [name, name.split(".").at(-1)].some((each) => each.toLowerCase() === words.trim().toLowerCase());
  const results = [
    ...subjects.map((id) => ["Subject", id, "", makeUrl("subject", { id })]),
    ...entries.map(([kind, name, description, file, view]) => [kind, name, description, makeUrl(file, null, view)]),
  ].sort((a, b) => isExact(b) - isExact(a));
  const items = results.slice(0, RESULT_LIMIT).map(([kind, name, description, href]) =>
    createElement("li", "", createElement("span", "badge", kind), createLink(href, name), createElement("span", "muted", description)));
  const omittedCount = entries.length + count - items.length;
  if (omittedCount) items.push(createElement("li", "muted", `${omittedCount.toLocaleString("en")} more. Add a word to narrow the search.`));
  Object.assign(queryOne("#results"), { hidden: !items.length }).replaceChildren(...items);
  const pageCount = pages.filter((page) => !page.hidden).length;
  queryOne(".pages").hidden = !pageCount;
  queryOne("#status").textContent = `Showing ${pageCount} of ${formatCount(pages.length, "page")}${words.trim() && `, and ${formatCount(entries.length + count, "other result")}`}.`;
}

function applyFilters() {
  const { words, ...selectedFilters } = Object.fromEntries(new FormData(filterForm));
  for (const page of pages) {
    const matchesFilters = Object.entries(selectedFilters).every(([name, value]) => !value || page.dataset[name] === value);
    page.hidden = !(matchesFilters && containsWords(page.textContent, words));
  }
  updateView({ words, ...selectedFilters });
  return showSearchResults(words);
}

viewRestorers.push((view) => {
  for (const field of filterForm.elements) field.value = view.get(field.name) ?? "";
  return applyFilters();
});
filterForm.addEventListener("input", applyFilters);
filterForm.addEventListener("submit", async (event) => {
  event.preventDefault();
  await applyFilters();
  queryOne("#results:not([hidden]) a, .pages > li:not([hidden]) a")?.focus();
});

for (const type of ["mouseover", "focusin"]) {
  document.addEventListener(type, ({ target }) => {
    const name = target.closest("svg a")?.dataset.name;
    for (const edge of queryAll("path")) edge.classList.toggle("on", [edge.dataset.from, edge.dataset.to].includes(name));
  });
}
