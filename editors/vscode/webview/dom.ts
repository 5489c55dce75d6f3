// Builds elements. Whatever text it is given stays text.

export type Child = Node | string | false | undefined;

export function el<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Partial<HTMLElementTagNameMap[Tag]>,
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const element = Object.assign(document.createElement(tag), properties);
  fill(element, ...children);
  return element;
}

export function fill(element: Element, ...children: Child[]): void {
  element.replaceChildren(...children.filter((child): child is Node | string => Boolean(child)));
}

export function list(items: string[]): HTMLElement {
  return el("ul", {}, ...items.map((item) => el("li", {}, item)));
}

export function tests(number: number): string {
  return `${number} test${number === 1 ? "" : "s"}`;
}
