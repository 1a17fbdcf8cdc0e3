"use strict";
const queryOne = (selector, root = document) => root.querySelector(selector);
const queryAll = (selector, root = document) => [...root.querySelectorAll(selector)];
const readJson = (id) => JSON.parse(document.getElementById(id)?.textContent ?? "{}");
const formatCount = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

// Strings become text nodes, so user-supplied text is never parsed as HTML.
function createElement(tag, className, ...children) {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...children.filter(Boolean));
  return element;
}

const createLink = (href, text, className = "") => Object.assign(createElement("a", className, text), { href });

function makeUrl(path, query, view) {
  return encodeURIComponent(path) + (query ? `?${new URLSearchParams(query)}` : "") + (view ? `#${new URLSearchParams(view)}` : "");
}

function onClick(selector, handle) {
  document.addEventListener("click", ({ target }) => target.closest(selector) && handle(target.closest(selector), target));
}

// `handle` returns whether it used the key.
function onKey(selector, handle) {
  document.addEventListener("keydown", (event) => {
    if (event.defaultPrevented || event.altKey || event.ctrlKey || event.metaKey || !event.target.matches(selector)) return;
    if (handle(event.target, event.key)) event.preventDefault();
  });
}

// The view, such as the selected cell and the open tab, is kept in the fragment of the URL.

const viewRestorers = [];
const readView = () => new URLSearchParams(location.hash.includes("=") ? location.hash.slice(1) : "");

function updateView(parameters) {
  const view = readView();
  for (const [name, value] of Object.entries({ focus: "", ...parameters })) value ? view.set(name, value) : view.delete(name);
  history.replaceState(null, "", view.size ? `#${view}` : location.pathname + location.search);
}

async function restoreView() {
  const view = readView();
  for (const restore of viewRestorers) await restore(view);
  const element = document.getElementById(view.get("focus"));
  if (element) element.closest("table.data") ? focusCell(element.closest("th, td")) : element.focus();
}

// A reload keeps the scroll offsets of the page and its tables.

const scrollKey = `yamaa-scroll:${location.pathname}`;
const listScrollers = () => [document.scrollingElement, ...queryAll(".scroll")];

function reloadPage() {
  sessionStorage.setItem(scrollKey, JSON.stringify(listScrollers().map((each) => [each.scrollLeft, each.scrollTop])));
  location.reload();
}

function restoreScrollOffsets() {
  const offsets = JSON.parse(sessionStorage.getItem(scrollKey)) ?? [];
  sessionStorage.removeItem(scrollKey);
  listScrollers().forEach((each, index) => offsets[index] && each.scrollTo(...offsets[index]));
}

// Only `yamaa review --serve` gives a page a build ID, and marks it as live if it serves all the data.

const buildId = document.body.dataset.build;
const isLive = "live" in document.body.dataset;

function activateLinks(root) {
  if (isLive) for (const link of queryAll("a[data-live]", root)) link.setAttribute("href", link.dataset.live);
}

async function pollStatus(previous) {
  const response = await fetch(makeUrl("status", { build: buildId })).catch(() => null);
  const reason = response ? "has restarted. Open the address that it printed" : "has stopped";
  const banner = response?.ok ? await response.text() : `<p class="notice bad">The server ${reason}. Your draft is kept.</p>`;
  if (banner !== previous) queryOne("#banner").innerHTML = banner;
  setTimeout(pollStatus, 1000, banner);
}

addEventListener("hashchange", () => location.hash.includes("=") && restoreView());
addEventListener("DOMContentLoaded", async () => {
  activateLinks(document);
  await restoreView();
  if (buildId) restoreScrollOffsets(), pollStatus();
});
onClick("#reload", reloadPage);
