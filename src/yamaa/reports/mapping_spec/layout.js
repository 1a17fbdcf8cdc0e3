const input = document.querySelector("search input");
const sections = [...document.querySelectorAll("details")];
const entries = [...document.querySelectorAll("main tbody tr, main .entry")];
let entryTexts, savedOpenStates;

function openSections(isOpen) {
  savedOpenStates ??= sections.map((section) => section.open);
  for (const section of sections) section.open = isOpen(section);
}

function restoreSections() {
  savedOpenStates?.forEach((isOpen, index) => (sections[index].open = isOpen));
  savedOpenStates = undefined;
}

function getAncestorSections(element) {
  const section = element.parentElement.closest("details");
  return section ? [section, ...getAncestorSections(section)] : [];
}

/** Show the entries that contain every word of the query, in their own text or in the name of their section. */
function applySearch() {
  const words = input.value.toLowerCase().split(/\s+/).filter(Boolean);
  entryTexts ??= entries.map((entry) =>
    [...getAncestorSections(entry).map((section) => section.dataset.name), ...[...entry.children].map((child) => child.textContent)]
      .join(" ")
      .toLowerCase(),
  );
  const matches = new Set(entries.filter((_, index) => words.every((word) => entryTexts[index].includes(word))));
  const matchingSections = new Set([...matches].flatMap(getAncestorSections));
  for (const entry of entries) entry.hidden = !matches.has(entry);
  for (const section of sections) section.hidden = words.length > 0 && !matchingSections.has(section);
  if (words.length) openSections((section) => matchingSections.has(section));
  else restoreSections();
  const count = `${matches.size.toLocaleString("en")} ${matches.size === 1 ? "match" : "matches"}`;
  const scope = document.querySelector("[data-truncated]") ? " in the listed rows" : "";
  document.querySelector("search output").textContent = words.length ? count + scope : "";
}

function revealAnchor(hash) {
  const target = document.getElementById(decodeURIComponent(hash.slice(1)));
  if (!target) return;
  if (target.closest("[hidden]")) {
    input.value = "";
    applySearch();
  }
  for (const section of [target, ...getAncestorSections(target)]) if (section.matches("details")) section.open = true;
  target.scrollIntoView();
}

input.parentElement.hidden = false;
input.addEventListener("input", applySearch);
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === input) return;
  event.preventDefault();
  input.focus();
});
addEventListener("click", (event) => revealAnchor(event.target.closest("a")?.hash ?? ""));
addEventListener("hashchange", () => revealAnchor(location.hash));
addEventListener("beforeprint", () => openSections(() => true));
addEventListener("afterprint", () => (input.value.trim() ? applySearch() : restoreSections()));
revealAnchor(location.hash);
