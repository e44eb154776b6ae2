import { type ComponentChild, render } from "preact";
import "./theme.css";

export function mount(page: ComponentChild): void {
  render(page, document.getElementById("root") as HTMLElement);
}

/** What `renderPage` was given as `data`. An infinite number is text there: read it with `numberOf`. */
export function embeddedData<Data>(): Data {
  return JSON.parse(document.getElementById("data")?.textContent ?? "null");
}
