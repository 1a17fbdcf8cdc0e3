// The panel that explains a cell or a column. The explanations are encoded by explanation_encoding.py.

const pageData = readJson("page-data");
const explanationPanel = queryOne("#explanation");
const SOURCE_ROW_LIMIT = 200;
let selectedCell = null;

function decodeList({ texts, lists }, listIndex) {
  return lists[listIndex].map(([role, rule, notes, value, children, rows, ...cited]) => ({
    role: texts[role],
    rule: texts[rule],
    notes: texts[notes],
    value: texts[value],
    children,
    rows: texts[rows],
    records: cited.flatMap((table, i) => (i % 2 ? [] : [[...texts[table], cited[i + 1]]])),
  }));
}

const getFieldName = (rule) => /^[^\s.]+\.(\S+)$/.exec(rule)?.[1];
const findRows = (name, number) => findTables(name).flatMap((table) => queryAll(`tr[data-record="${number}"]`, table));

// A record of a dataset leads to that dataset's own explanation. Any other leads to its row, on this page if possible.
function createRecordLink([table, file, isDataset, number], column, text = `${table} #${number}`) {
  const [row] = findRows(table, number);
  const view = { table, record: number, ...(column && { column }) };
  const hasOwnPage = file && file !== pageData.file;
  if (row && !(isDataset && (isLive || hasOwnPage))) {
    return Object.assign(createElement("button", "record", text), { onclick: () => revealRecord(row) });
  }
  if (isLive) return createLink(makeUrl("table", { name: table, records: number }, view), text, "record");
  return hasOwnPage ? createLink(makeUrl(file, null, view), text, "record") : createElement("span", "record", text);
}

function revealRecord(row) {
  row.hidden = false;
  focusCell(queryOne(".read", row) ?? row.cells[0]);
}

// Returns, by table and record number, the record and the values of the fields that were read.
function collectSources(explanation) {
  const [listIndices, tables] = [new Set([explanation.root]), new Map()];
  let omittedCount = 0;
  for (const listIndex of listIndices) {
    for (const { rule, value, children, rows, records } of decodeList(explanation, listIndex)) {
      if (!rows) continue;
      omittedCount += rows[0];
      for (const each of [children, ...rows.slice(1)]) listIndices.add(each);
      for (const record of records) {
        const [table, , , number] = record;
        const sources = tables.get(table) ?? tables.set(table, new Map()).get(table);
        const { fields } = sources.get(number) ?? sources.set(number, { record, fields: new Map() }).get(number);
        if (getFieldName(rule)) fields.set(getFieldName(rule), value);
      }
    }
  }
  return { tables, omittedCount };
}

function markSources(table, sources) {
  for (const row of findTables(table).flatMap((each) => [...each.tBodies[0].rows])) {
    const source = sources.get(Number(row.dataset.record));
    if (source) row.classList.add("source");
    for (const name of source?.fields.keys() ?? []) row.cells[findHeading(row.closest("table"), name)?.cellIndex]?.classList.add("read");
  }
}

function renderSources([table, sources], index) {
  const numbers = [...sources.keys()].sort((a, b) => a - b);
  const names = [...new Set([...sources.values()].flatMap(({ fields }) => [...fields.keys()]))];
  const rows = numbers.slice(0, SOURCE_ROW_LIMIT).map((number) => {
    const { record, fields } = sources.get(number);
    const link = createRecordLink(record, [...fields.keys()][0], `#${number}`);
    return createElement("tr", "", ...[link, ...names.map((name) => fields.get(name))].map((each) => createElement("td", "", each)));
  });
  const heading = createElement("tr", "", ...["Record", ...names].map((name) => createElement("th", "", name)));
  const grid = createElement("table", "", createElement("thead", "", heading), createElement("tbody", "", ...rows));
  const count = formatCount(numbers.length, "record") + (numbers.length > rows.length ? `, of which ${rows.length} are listed` : "");
  const link = isLive && numbers.length <= 2000 && createLink(makeUrl("table", { name: table, records: numbers }), "Open");
  const summary = createElement("summary", "", createElement("b", "", table), " ", createElement("span", "muted", count), link);
  return Object.assign(createElement("details", "sources", summary, createElement("div", "", grid)), { open: index < 2 });
}

function renderTree(explanation, listIndex, depth) {
  return createElement("ul", "tree", ...decodeList(explanation, listIndex).map(({ role, rule, notes, value, children, rows, records }) => {
    const isConstant = rule.replaceAll('"', "'") === value;
    const result = [!isConstant && rule + (/ /.test(rule) ? " → " : " = "), createElement("b", value === "false" ? "muted" : "", value)];
    const head = [role && createElement("span", "role", role), ...result, ...records.map((each) => createRecordLink(each, getFieldName(rule)))];
    const noteElements = notes.map((note) => createElement("p", "muted", note));
    if (!children) return createElement("li", rows ? "" : "context", createElement("div", "leaf", ...head), ...noteElements);
    const details = createElement("details", "", createElement("summary", "", ...head), ...noteElements);
    const renderChildren = () => details.open && !queryOne("ul", details) && details.append(renderTree(explanation, children, depth + 1));
    details.open = depth < 2 && value !== "false";
    details.ontoggle = renderChildren;
    renderChildren();
    return createElement("li", "", details);
  }));
}

function renderExplanation(explanation) {
  const { tables, omittedCount } = collectSources(explanation);
  for (const [table, sources] of tables) markSources(table, sources);
  const omitted = `The value is also computed from ${formatCount(omittedCount, "row")} of an aggregate or a window, too many to trace here.`;
  return [
    (tables.size || omittedCount) && createElement("h3", "", "Source records"),
    ...[...tables].map(renderSources),
    omittedCount && createElement("p", "notice", omitted),
    createElement("h3", "", "How this value came about"),
    renderTree(explanation, explanation.root, 0),
  ].filter(Boolean);
}

function renderActions(cell) {
  const { name, template } = getHeading(cell).dataset;
  const { record, subject } = cell.parentNode.dataset;
  const createButton = (text, data) => {
    const button = createElement("button", "link", text);
    Object.assign(button.dataset, data);
    return button;
  };
  return createElement(
    "p",
    "actions",
    isLive && subject && createLink(makeUrl("subject", { id: subject }), `All records of ${subject}`),
    ...(tableQuery && !record ? [createButton("Sort ascending", { sort: name, order: "" }), createButton("Sort descending", { sort: name, order: "desc" })] : []),
    template && queryOne("#review") && createButton(`Comment on ${name}`, { comment: name }),
  );
}

// Returns the column's details and the cell's explanation, from the server or from the page.
async function loadExplanation(cell) {
  const [table, { record }] = [cell.closest("table"), cell.parentNode.dataset];
  const { name, template } = getHeading(cell).dataset;
  if (isLive && name && table.dataset.table) {
    const query = { table: table.dataset.table, column: name, build: buildId, ...(record && { record }) };
    const response = await fetch(makeUrl("cell", query)).catch(() => null);
    if (response?.status === 409) return reloadPage();
    if (!response?.ok) return { details: '<p class="notice bad">The server gave no explanation.</p>' };
    return response.json();
  }
  const cells = pageData.cells?.[table.id];
  const note = '<p class="notice">This page has no room for the explanations of this row. Use --subject or --serve.</p>';
  const details = document.getElementById(template)?.innerHTML;
  return details && { ...pageData, details: details + (record && cells && !cells[record] ? note : ""), root: cells?.[record]?.[cell.cellIndex - 1] };
}

async function selectCell(cell) {
  const [table, row, { name }] = [cell.closest("table"), cell.parentNode, getHeading(cell).dataset];
  const { record, key, subject } = row.dataset;
  focusCell((selectedCell = cell));
  if (record && cell.cellIndex === Number(table.dataset.subject) && !queryOne("main.subject")) highlightSubject(row);
  if (name) updateView({ table: table.dataset.table, column: name, row: key, record: !key && record });
  const explanation = await loadExplanation(cell);
  if (!explanation || selectedCell !== cell) return;
  const top = cell.getBoundingClientRect().top;
  clearMarks();
  cell.classList.add("selected");
  const body = Object.assign(createElement("div", ""), { innerHTML: explanation.details });
  const lead = body.firstElementChild;
  if (record) lead.append(` · row ${record}`, subject && !isLive ? ` · ${subject}` : "");
  if (record) queryOne(".values", body)?.remove();
  lead.after(renderActions(cell), ...(explanation.root ? renderExplanation(explanation) : []));
  activateLinks(body);
  queryOne("#explanation-title").replaceChildren(name, ...(record ? [" = ", ...(queryOne("div", cell) ?? cell).cloneNode(true).childNodes] : []));
  queryOne("#explanation-body").replaceChildren(body);
  explanationPanel.hidden = false;
  explanationPanel.scrollTop = 0;
  scrollBy(0, cell.getBoundingClientRect().top - top); // compensate for the reflow that opening the panel causes
  fixKeyColumns();
  scrollRowsIntoView("source", table);
  focusCell(cell);
}

function clearMarks() {
  for (const name of ["selected", "source", "read"]) queryAll(`table.data .${name}`).forEach((each) => each.classList.remove(name));
}

function closeExplanation() {
  explanationPanel.hidden = true;
  selectedCell = null;
  clearMarks();
  updateView({ table: "", column: "", row: "", record: "" });
}

function dismissExplanation() {
  const cell = selectedCell;
  closeExplanation();
  if (cell) focusCell(cell);
  return true;
}

async function restoreSelection(view) {
  const table = view.has("table") && findTables(view.get("table")).at(-1);
  if (!table) return;
  const isSelected = ({ dataset }) => dataset.key === view.get("row") || dataset.record === view.get("record");
  const row = view.has("row") || view.has("record") ? [...table.tBodies[0].rows].find(isSelected) : table.rows[0];
  if (row) return selectCell(row.cells[findHeading(table, view.get("column"))?.cellIndex ?? 0]);
  table.closest("figure").before(createElement("p", "notice warn", "The row that this address selects is not on this page."));
  focusCell(table.rows[0].cells[0]);
}

viewRestorers.push(restoreSelection);
onClick(CELL_SELECTOR, (cell, target) => !target.closest("button, .column-filters") && selectCell(cell));
onClick("#close", dismissExplanation);
onKey("*", (_, key) => key === "Escape" && !explanationPanel.hidden && dismissExplanation());
onKey(CELL_SELECTOR, (cell, key) => {
  return ["Enter", " "].includes(key) && selectCell(cell).then(() => cell.matches(".selected") && explanationPanel.focus());
});
