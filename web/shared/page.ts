import { type ComponentChild, render } from "preact";
import "./theme.css";

export function mount(page: ComponentChild): void {
  render(page, document.getElementById("root") as HTMLElement);
}

/** The `data` that was passed to `renderPage`. Infinite numbers in it are strings, so read them with `numberOf`. */
export function embeddedData<Data>(): Data {
  return JSON.parse(document.getElementById("data")?.textContent ?? "null");
}
