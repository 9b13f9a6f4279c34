// A click on a heading sorts by that column. Missing values stay last either way.
for (const heading of document.querySelectorAll("th")) {
  heading.addEventListener("click", () => {
    const body = heading.closest("table").tBodies[0];
    const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const key = (row) => {
      const cell = row.cells[heading.cellIndex];
      return cell?.dataset.value ?? cell?.textContent ?? "";
    };
    const order = heading.classList.contains("number")
      ? (a, b) => a - b
      : new Intl.Collator("en", { numeric: true }).compare;
    const rows = [...body.rows].map((row) => [key(row), row]);
    rows.sort(([a], [b]) => (a === "") - (b === "") || sign * order(a, b));
    body.append(...rows.map(([, row]) => row));
  });
}
