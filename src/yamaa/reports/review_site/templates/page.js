// The tabs, the row filters and the review form of a dataset's or a benchmark's page.

const form = queryOne("#review");

// Tabs

function openTab(tab) {
  for (const each of tab.parentNode.children) {
    each.setAttribute("aria-selected", each === tab);
    each.tabIndex = each === tab ? 0 : -1;
    document.getElementById(each.getAttribute("aria-controls")).hidden = each !== tab;
  }
}

function revealElement(element) {
  for (let panel = element; (panel = panel.closest("[role=tabpanel]")); panel = panel.parentNode) {
    openTab(document.getElementById(panel.getAttribute("aria-labelledby")));
  }
}

function selectTab(tab) {
  openTab(tab);
  updateView({ tab: tab.id });
}

function getAdjacentTab(tab, key) {
  const tabs = [...tab.parentNode.children];
  const index = { ArrowLeft: tabs.indexOf(tab) - 1, ArrowRight: tabs.indexOf(tab) + 1, Home: 0, End: -1 }[key];
  return index === undefined ? null : tabs.at(index % tabs.length);
}

// Row filters

const rowFilters = queryOne("#row-filters");

function filterRows() {
  const { filter = "", subject = "" } = Object.fromEntries(new FormData(rowFilters));
  const words = filter.toLowerCase().split(/\s+/).filter(Boolean);
  for (const table of queryAll("table.data")) {
    const hasSubjects = queryOne("tr[data-subject]", table);
    for (const row of table.tBodies[0].rows) {
      const text = words.length ? [...row.cells].slice(1).map((cell) => cell.textContent).join(" ").toLowerCase() : "";
      row.hidden = Boolean(subject && hasSubjects && row.dataset.subject !== subject) || !words.every((word) => text.includes(word));
    }
    if (queryOne("tr[hidden] > [tabindex]", table)) setTabStop(table.rows[0].cells[0]);
  }
  updateView({ filter, subject });
  fixKeyColumns();
}

function restoreRowFilters(view) {
  if (!rowFilters) return;
  for (const field of rowFilters.elements) field.value = view.get(field.name) ?? "";
  if (view.has("filter") || view.has("subject") || queryOne("tr[hidden]")) filterRows();
}

// The review

const draftKey = `yamaa-review:${location.pathname}:${pageData.header.page}`;
const questions = queryAll("fieldset", form);

function readReviewForm() {
  const answers = questions.map((fieldset) => ({
    id: fieldset.name,
    title: fieldset.dataset.title,
    question: fieldset.dataset.question,
    answer: queryOne(":checked", fieldset)?.value ?? null,
    comment: queryOne("textarea", fieldset).value.trim(),
  }));
  const comments = queryAll(".comment", form)
    .map((each) => ({ variable: queryOne("select", each).value, comment: queryOne("textarea", each).value.trim() }))
    .filter((each) => each.comment);
  const overall = answers.every((each) => each.answer === "agree") ? "approve" : "not approve";
  return { ...pageData.header, reviewer: form.reviewer.value.trim(), date: new Date().toISOString(), answers, comments, overall };
}

function addComment({ variable, comment = "" }) {
  const row = queryOne("#comment").content.firstElementChild.cloneNode(true);
  const select = queryOne("select", row);
  if (![...select.options].some((each) => each.value === variable)) select.add(new Option(variable));
  select.value = variable;
  queryOne("textarea", row).value = comment;
  return queryOne("#comments").appendChild(row);
}

const showStatus = (text, tone = "muted") => Object.assign(queryOne("#status"), { textContent: text, className: tone });

function showProgress() {
  const review = readReviewForm();
  const unansweredCount = review.answers.filter((each) => !each.answer).length;
  showStatus(unansweredCount ? `${unansweredCount} of 3 questions to answer.` : `Overall: ${review.overall}.`);
}

function saveDraft() {
  showProgress();
  try {
    localStorage.setItem(draftKey, JSON.stringify(readReviewForm()));
  } catch {
    showStatus("This browser keeps no drafts, so save your review before you leave.", "failed");
  }
}

// It also runs after an edit in another tab, so that this tab cannot overwrite the draft with an older one.
function restoreDraft() {
  let draft;
  try {
    draft = JSON.parse(localStorage.getItem(draftKey));
  } catch {
    return;
  }
  if (!draft) return;
  const isCurrent = draft.hash === pageData.header.hash;
  queryOne("#changed").hidden = isCurrent;
  draft.answers.forEach(({ answer, comment }, i) => {
    queryOne("textarea", questions[i]).value = comment;
    for (const input of queryAll("input", questions[i])) input.checked = isCurrent && input.value === answer;
  });
  queryOne("#comments").replaceChildren();
  draft.comments.forEach(addComment);
  form.reviewer.value = draft.reviewer;
  if (isCurrent) showProgress();
}

function validateReview() {
  const review = readReviewForm();
  const errors = review.answers.flatMap(({ answer, comment }, i) => [
    !answer && [queryOne("input", questions[i]), `Please answer question ${i + 1}.`],
    answer === "disagree" && !comment && [queryOne("textarea", questions[i]), `Please say why you disagree with question ${i + 1}.`],
  ]);
  const error = [...errors, !review.reviewer && [form.reviewer, "Please give your name."]].find(Boolean);
  if (!error) return review;
  showStatus(error[1], "failed");
  error[0].setCustomValidity(error[1]);
  error[0].reportValidity();
  form.addEventListener("input", () => error[0].setCustomValidity(""), { once: true });
  return null;
}

function saveReview(event) {
  event.preventDefault();
  const review = validateReview();
  if (!review) return;
  const name = ["review", review.page, review.reviewer, review.date.replace(/\D/g, "").slice(0, 14)].join("-");
  const href = URL.createObjectURL(new Blob([JSON.stringify(review, null, 2), "\n"], { type: "application/json" }));
  const download = `${name.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, "-")}.json`;
  Object.assign(createElement("a", ""), { href, download }).click();
  showStatus(`Saved as ${download}. It counts once it is in the reviews directory and the site is built again.`, "success");
}

function openDiscussion(event) {
  const review = validateReview();
  if (!review) return event.preventDefault();
  const escapeMarkdown = (text) => text.replace(/[\\`*_[\]<>|~&$]/g, "\\$&").replace(/\r?\n/g, "<br>");
  const formatRow = (left, right) => `| ${left} | ${right} |`;
  const body = [
    `Review of ${escapeMarkdown(review.page)} by ${escapeMarkdown(review.reviewer)}, at hash \`${review.hash}\`.\n`,
    formatRow("Question", "Answer"),
    formatRow("---", "---"),
    ...review.answers.map((each) =>
      formatRow(`${each.title}: ${each.question}`, [each.answer === "agree" ? "Agree" : "Disagree", escapeMarkdown(each.comment)].filter(Boolean).join(": "))),
    ...review.comments.map((each) => formatRow(`Variable ${escapeMarkdown(each.variable)}`, escapeMarkdown(each.comment))),
    formatRow("**Overall**", review.overall === "approve" ? "Approve" : "Not approve"),
  ].join("\n");
  const baseFields = { category: pageData.github.category, title: `Review: ${review.page}` };
  const buildUrl = (fields) => `${pageData.github.url}/discussions/new?${new URLSearchParams(fields)}`;
  const fitsInUrl = buildUrl({ ...baseFields, body }).length <= 8000;
  event.target.href = buildUrl(fitsInUrl ? { ...baseFields, body } : baseFields);
  queryOne("#paste").hidden = fitsInUrl;
  queryOne("#paste textarea").value = body;
}

// Events

function startComment(variable) {
  closeExplanation();
  selectTab(queryOne("#work-tab-1"));
  queryOne("textarea", addComment({ variable })).focus();
}

async function copyListing(button) {
  const text = queryOne("pre", button.closest("figure"));
  getSelection().selectAllChildren(text);
  await navigator.clipboard?.writeText(text.textContent).then(() => (button.textContent = "Copied"), () => {});
}

onClick("[role=tab]", selectTab);
onClick("#to-review", () => (closeExplanation(), selectTab(queryOne("#work-tab-1"))));
onClick("[data-comment]", (button) => startComment(button.dataset.comment));
onClick(".remove", (button) => (button.parentNode.remove(), saveDraft(), form.reviewer.focus()));
onClick(".copy", copyListing);
onKey("[role=tab]", (tab, key) => {
  const adjacent = getAdjacentTab(tab, key);
  if (adjacent) selectTab(adjacent), adjacent.focus();
  return adjacent;
});
viewRestorers.unshift(restoreRowFilters, (view) => {
  for (const name of ["tab", "focus"]) {
    const element = document.getElementById(view.get(name));
    if (element) revealElement(element);
    if (element?.role === "tab") openTab(element);
  }
});
rowFilters?.addEventListener("input", filterRows);
rowFilters?.addEventListener("submit", (event) => event.preventDefault());
addEventListener("storage", ({ key }) => key === draftKey && restoreDraft());
addEventListener("pageshow", restoreDraft);
form.addEventListener("input", saveDraft);
form.addEventListener("submit", saveReview);
queryOne("#discuss")?.addEventListener("click", openDiscussion);
