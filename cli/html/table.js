// Tables that sort and search. A column is {title, key, cell(value, row)}, and is left out if no
// row has a value for it.

const numberColumn = (format) => (title, key) => ({
  title,
  key,
  isNumber: true,
  cell: (value) => html("td", { class: "number" }, format(value)),
});
const timeColumn = numberColumn(formatTime);
const countColumn = numberColumn(formatCount);
const amountColumn = numberColumn(formatNumber);
const idColumn = numberColumn(String);

const textColumn = (title, key, format = String) => ({
  title,
  key,
  text: format,
  cell: (value) =>
    html(
      "td",
      { class: "text", ...explained(() => [format(value)]) },
      html("span", {}, format(value)),
    ),
});

// The wide one. Its value is an index of the names, unless `short` and `full` say otherwise.
const nameColumn = (title, key = "name", short = shortName, full = fullName) => ({
  title,
  key,
  text: (value) => `${short(value)}\n${full(value)}`,
  cell: (value) => html("td", { class: "name", ...explained(() => [full(value)]) }, short(value)),
});

// A number with a bar that is full at `whole`.
const meterColumn = (title, key, colour, format = formatPercent, whole = 100) => ({
  title,
  key,
  isNumber: true,
  cell(value) {
    const width = `${Math.min(100, (100 * Math.abs(value)) / whole)}%`;
    const bar = html("i", {
      style: { width, background: `var(--${value < 0 ? "grey" : colour})` },
    });
    return html("td", { class: "number" }, format(value), html("span", { class: "meter" }, bar));
  },
});

// Rows with no value go last either way.
function sortedBy(rows, { key, text }, direction) {
  const compare = text ? (a, b) => text(a).localeCompare(text(b)) : (a, b) => a - b;
  return [...rows].sort(({ [key]: a }, { [key]: b }) =>
    a == null || b == null ? (a == null) - (b == null) : direction * compare(a, b),
  );
}

// `list` is {rows, total}. The element has a search(test) method.
function table(list, allColumns, what, rowsAtFirst = 12) {
  const columns = allColumns.filter(({ key }) => list.rows.some((row) => row[key] != null));
  const body = html("tbody", {});
  const foot = controls();
  let rows = list.rows;
  let test = null;
  let limit = rowsAtFirst;

  const matches = (row) =>
    columns.some(({ key, text }) => text && row[key] != null && test(text(row[key])));
  const line = (row) =>
    html(
      "tr",
      {},
      columns.map(({ key, cell }) => (row[key] == null ? html("td", {}) : cell(row[key]))),
    );

  function draw() {
    const found = test ? rows.filter(matches) : rows;
    const isCut = found.length > limit + 2; // a button is not worth a row or two
    const shown = isCut && `${formatCount(limit)} of ${formatCount(found.length)} rows.`;
    const status = present([shown, found.length === 0 && "Nothing matches.", leftOut(list, what)]);

    replace(body, (isCut ? found.slice(0, limit) : found).map(line));
    replace(foot, note(status), isCut && button("Show more", showMore));
    foot.hidden = status.length === 0;
  }

  function showMore() {
    limit *= 4;
    draw();
  }

  function sort(column, head) {
    const before = head.getAttribute("aria-sort");
    const isDescending = before ? before === "ascending" : column.isNumber;
    heads.forEach((each) => each.removeAttribute("aria-sort"));
    head.setAttribute("aria-sort", isDescending ? "descending" : "ascending");
    rows = sortedBy(list.rows, column, isDescending ? -1 : 1);
    draw();
  }

  const heads = columns.map((column, i) =>
    html(
      "th",
      { class: column.isNumber ? "number" : "" },
      button(column.title, () => sort(column, heads[i])),
    ),
  );
  const grid = html("table", {}, html("thead", {}, html("tr", {}, heads)), body);
  draw();

  return Object.assign(block(null, html("div", { class: "scroller" }, grid), foot), {
    search(wanted) {
      test = wanted;
      draw();
    },
  });
}
