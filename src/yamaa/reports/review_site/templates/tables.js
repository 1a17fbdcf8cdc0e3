// Data tables. Each is a single tab stop; the arrow keys move the focus within it.

const CELL_SELECTOR = "table.data :is(td, th)";
const getHeading = (cell) => cell.closest("table").rows[0].cells[cell.cellIndex];
const findHeading = (table, name) => [...table.rows[0].cells].find((each) => each.dataset.name === name);
const findTables = (name) => queryAll("table.data").filter((table) => table.dataset.table === name);

function setTabStop(cell) {
  const target = queryOne("input", cell) ?? cell;
  for (const each of queryAll("[tabindex='0']", cell.closest("table"))) each.tabIndex = -1;
  target.tabIndex = 0;
  return target;
}

// The browser would scroll a cell underneath the fixed columns and the heading, so their sizes are excluded here.
function scrollCellIntoView(cell) {
  const table = cell.closest("table");
  const [bounds, view] = [cell, table.parentNode].map((each) => each.getBoundingClientRect());
  const getOverflow = (before, after) => (before < 0 ? before : Math.max(0, Math.min(after, before)));
  const fixedWidth = Math.max(0, ...[...cell.parentNode.cells].slice(0, cell.cellIndex).map((each) => getHeading(each).fixedEnd ?? 0));
  const left = getOverflow(bounds.left - view.left - fixedWidth, bounds.right - view.left - table.parentNode.clientWidth);
  const bottom = view.top + table.parentNode.clientHeight - (table.tFoot?.offsetHeight ?? 0);
  const top = cell.closest("tbody") ? getOverflow(bounds.top - view.top - table.tHead.offsetHeight, bounds.bottom - bottom) : 0;
  table.parentNode.scrollBy(left, top);
}

function focusCell(cell) {
  setTabStop(cell).focus({ preventScroll: true });
  scrollCellIntoView(cell);
  cell.scrollIntoView({ block: "nearest", inline: "nearest" });
}

function getAdjacentCell(cell, key) {
  const moves = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
  const move = { ...moves, PageUp: [-10, 0], PageDown: [10, 0], Home: [0, -1e9], End: [0, 1e9] }[key];
  const getClamped = (list, index) => list[Math.max(0, Math.min(index, list.length - 1))];
  const rows = [...cell.closest("table").rows].filter((row) => !row.hidden);
  return move && getClamped(getClamped(rows, rows.indexOf(cell.parentNode) + move[0]).cells, cell.cellIndex + move[1]);
}

// Fixes as many key columns as fit in 55% of each table's width.
const fixedColumnStyle = document.head.appendChild(createElement("style", ""));

function fixKeyColumns() {
  const rules = queryAll("table.data").flatMap((table) => {
    const [numberHeading, ...headings] = table.rows[0].cells;
    const getWidth = (heading) => heading.getBoundingClientRect().width;
    let left = (numberHeading.fixedEnd = getWidth(numberHeading));
    let freeWidth = table.parentNode.clientWidth * 0.55 - left;
    const keys = headings.filter((each) => each.dataset.fixed).sort((a, b) => a.dataset.fixed - b.dataset.fixed);
    const fixed = keys.filter((each) => getWidth(each) <= freeWidth && ((freeWidth -= getWidth(each)), true));
    return headings.map((heading) => {
      heading.fixedEnd = fixed.includes(heading) ? (left += getWidth(heading)) : 0;
      const selector = `:where(#${table.id} tr > :nth-child(${heading.cellIndex + 1}))`;
      const color = heading.matches(".derived") ? "--derived" : "--surface";
      return heading.fixedEnd ? `${selector} { position: sticky; left: ${left - getWidth(heading)}px; background: var(${color}); box-shadow: 1px 0 var(--subtle); }` : "";
    });
  }).join("");
  if (fixedColumnStyle.textContent !== rules) fixedColumnStyle.textContent = rules;
}

function scrollRowsIntoView(className, excludedTable) {
  for (const table of queryAll("table.data")) {
    const row = table !== excludedTable && queryOne(`tr.${className}`, table);
    if (!row) continue;
    table.parentNode.scrollTop = row.offsetTop - table.tHead.offsetHeight - table.parentNode.clientHeight / 3;
    scrollCellIntoView(queryAll(".read", row).at(-1) ?? row.cells[0]);
  }
}

function highlightSubject(row) {
  const subject = row.classList.contains("same-subject") ? null : row.dataset.subject;
  for (const each of queryAll("tr[data-subject]")) each.classList.toggle("same-subject", each.dataset.subject === subject);
  scrollRowsIntoView("same-subject", row.closest("table"));
}

// The filters and the sort order of a served table are in the query of the URL.

const tableQuery = queryOne("#table-query");

function submitQuery(focus, changes = {}) {
  const fields = Object.entries({ ...Object.fromEntries(new FormData(tableQuery)), ...changes });
  location.href = makeUrl("table", fields.filter(([, value]) => value), { focus });
}

tableQuery?.addEventListener("submit", (event) => (event.preventDefault(), submitQuery(document.activeElement.id)));
onClick("[data-sort]", ({ dataset: { sort, order } }) => submitQuery(findHeading(queryOne("table.data"), sort).id, { sort, order }));
onKey(`${CELL_SELECTOR}, table.data input`, (target, key) => {
  const adjacent = !(target.value && /Left|Right|Home|End/.test(key)) && getAdjacentCell(target.closest("td, th"), key);
  if (adjacent) focusCell(adjacent);
  return adjacent;
});
for (const table of queryAll("table.data")) setTabStop(table.rows[0].cells[0]);
fixKeyColumns();
new ResizeObserver(fixKeyColumns).observe(queryOne("main"));
scrollRowsIntoView("failing");
