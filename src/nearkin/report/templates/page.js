"use strict";
{% include "search.js" %}

// Sorts, searches and opens the list. The page is complete without it, and it parses no markup.
const table = document.getElementById("rows");
if (table) {
  const FIRST_SHOWN = 25;
  const search = document.getElementById("search");
  const tally = document.getElementById("tally");
  const searched = document.getElementById("searched");
  const more = document.getElementById("more");
  const headings = [...table.tHead.rows[0].cells];
  const collator = new Intl.Collator(undefined, { numeric: true });
  // The list's own columns, such as the chance, can be searched by name but hold no words.
  const added = headings.filter((heading) => heading.matches(".place, .answer, .chance"));
  const headers = table.dataset.columns.split("\t");
  const parse = searcher([...headers, ...added.map((heading) => heading.textContent)]);
  const rows = [...table.tBodies].map((body, place) => {
    const line = body.rows[0];
    const typed = body.dataset.cells.split("\t").map((cell) => cell.split("\n"));
    const own = typed.map((forms) => forms.map(folded));
    const listed = added.map((heading) => [folded(line.cells[heading.cellIndex].textContent)]);
    const name = [folded(line.querySelector("button").textContent)];
    const answers = listed.filter((_, column) => added[column].matches(".answer"));
    const reason = folded(line.querySelector(".why")?.textContent.split("\n")[0] ?? "");
    return { body, place, typed, columns: [...own, ...listed], cells: [...own, name, ...answers], reason };
  });
  let limit = rows.length > 2 * FIRST_SHOWN ? FIRST_SHOWN : Infinity;

  const filter = () => {
    const query = search.value.trim();
    const { matches, hint } = parse(query);
    let found = 0;
    for (const row of rows) {
      row.body.hidden = !matches(row);
      if (!row.body.hidden) found += 1;
      row.body.classList.toggle("later", found > limit);
    }
    const [some, all] = [found, rows.length].map((number) => number.toLocaleString("en"));
    const noun = rows.length === 1 ? "row" : "rows";
    tally.textContent = query ? `Found ${some} of ${all} ${noun}` : `${all} ${noun}`;
    if (hint && !found) tally.textContent += `. ${hint}`;
    searched.textContent = query && `Searched for: ${query}`;
    more.hidden = found <= limit;
    more.textContent = `Show all ${some} rows`;
  };

  const sort = (heading) => {
    const numeric = heading.classList.contains("numeric");
    const before = heading.getAttribute("aria-sort");
    const highFirst = numeric && !heading.matches(".place, .name");
    const sign = before ? (before === "ascending" ? -1 : 1) : highFirst ? -1 : 1;
    for (const other of headings) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    for (const row of rows) {
      const cell = row.body.rows[0].cells[heading.cellIndex];
      row.key = numeric ? Number(cell.dataset.key) : cell.textContent;
    }
    const blank = (row) => Number.isNaN(row.key); // last, whichever way
    const compare = numeric ? (one, other) => one - other : collator.compare;
    rows.sort((a, b) => blank(a) - blank(b) || sign * compare(a.key, b.key) || a.place - b.place);
    table.append(...rows.map((row) => row.body));
    filter();
  };

  // Made when a row is first opened, since a thousand such lists would fill the page.
  const allValues = (body) => {
    const made = (tag, ...parts) => {
      const element = document.createElement(tag);
      element.append(...parts);
      return element;
    };
    const { typed } = rows.find((row) => row.body === body);
    const pairs = headers.map((header, column) =>
      made("div", made("dt", header), made("dd", typed[column].at(-1) || "blank")));
    return made("details", made("summary", "All of this row's values"), made("dl", ...pairs));
  };

  const toggle = (row) => {
    const opened = row.nextElementSibling;
    if (!opened.querySelector("details")) opened.cells[0].append(allValues(row.parentNode));
    opened.hidden = !opened.hidden;
    row.querySelector("button").setAttribute("aria-expanded", !opened.hidden);
  };

  table.addEventListener("click", ({ target }) => {
    const [heading, row] = [target.closest("thead th"), target.closest(".row")];
    if (heading) sort(heading);
    // Selecting a telephone number to copy it must not open the row.
    else if (row && (target.closest("button") || getSelection().isCollapsed)) toggle(row);
  });
  search.addEventListener("input", filter);
  more.addEventListener("click", () => {
    const next = table.querySelector(".later:not([hidden]) button");
    limit = Infinity;
    filter();
    next.focus();
  });
  document.body.classList.add("ready");
  filter();
  if (rows.length === 1) toggle(rows[0].body.rows[0]);
}
