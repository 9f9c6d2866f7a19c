"use strict";
// Sorts, searches and opens the list. The page is complete without it, and it writes no markup.
const table = document.getElementById("rows");
if (table) {
  const FIRST_SHOWN = 25;
  const search = document.getElementById("search");
  const tally = document.getElementById("tally");
  const more = document.getElementById("more");
  const headings = [...table.tHead.rows[0].cells];
  const collator = new Intl.Collator(undefined, { numeric: true });
  const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
  const rows = [...table.tBodies].map((body, place) => {
    const own = body.querySelectorAll(".row > :not(.place), .beside td:nth-child(2), .others b");
    const text = folded([...own].map((cell) => cell.textContent).join("\n"));
    // 52000 finds 52,000 too.
    return { body, place, text: text + "\n" + text.replaceAll(",", "") };
  });
  let limit = rows.length > 2 * FIRST_SHOWN ? FIRST_SHOWN : Infinity;

  const filter = () => {
    const words = folded(search.value).split(/\s+/);
    let found = 0;
    for (const row of rows) {
      row.body.hidden = !words.every((word) => row.text.includes(word));
      if (!row.body.hidden) found += 1;
      row.body.classList.toggle("later", found > limit);
    }
    const [some, all] = [found, rows.length].map((number) => number.toLocaleString("en"));
    const noun = rows.length === 1 ? "row" : "rows";
    tally.textContent = search.value.trim() ? `Found ${some} of ${all} ${noun}` : `${all} ${noun}`;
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

  const toggle = (row) => {
    const opened = row.nextElementSibling;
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
