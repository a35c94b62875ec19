/** Markup that is safe to put in a page. Only the `html` tag makes it. */
export class Html {
  constructor(readonly markup: string) {}
}

type Content = Html | string | number | false | null | undefined | Content[];

function render(content: Content): string {
  if (content instanceof Html) return content.markup;
  if (Array.isArray(content)) return content.map(render).join('');
  return content || content === 0 ? String(content).replace(/[&<>"']/g, (char) => `&#${char.charCodeAt(0)};`) : '';
}

/** Every value stays text, unless it is markup made here. */
export function html(strings: TemplateStringsArray, ...values: Content[]): Html {
  return new Html(strings.map((markup, at) => markup + render(values[at])).join(''));
}

/** Shows what stands in backticks as code. */
export function withCode(text: string): Html {
  return html`${text.split('`').map((piece, at) => (at % 2 ? html`<code>${piece}</code>` : piece))}`;
}

/** A name that a user has chosen. Only a long one may break, and then anywhere. */
export function name(text: string): Html {
  return html`<span class="${text.length > 20 ? 'long' : 'whole'}">${text}</span>`;
}

interface Column<Row> {
  heading: string;
  cell(row: Row): Content;
  isNumber?: boolean;
  /** Its cells never wrap. */
  isWhole?: boolean;
}

/** A row's id keeps its element, and any selection in it, when rows are added above. */
export function table<Row>(rows: Row[], idOf: (row: Row) => string, columns: Column<NoInfer<Row>>[]): Html {
  const align = ({ isNumber, isWhole }: Column<Row>): Content =>
    (isNumber || isWhole) && html` class="${isNumber ? 'number' : 'whole'}"`;
  const cellsOf = (row: Row): Content =>
    columns.map((column) => html`<td data-heading="${column.heading}"${align(column)}>${column.cell(row)}</td>`);
  return html`<table><thead><tr>${columns.map((column) => html`<th scope="col"${align(column)}>${column.heading}</th>`)}</tr></thead>
<tbody>${rows.map((row) => html`<tr id="${encodeURIComponent(idOf(row))}">${cellsOf(row)}</tr>`)}</tbody></table>`;
}
