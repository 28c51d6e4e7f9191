// Fetches this page again and again, and changes only what differs, so that scrolling, focus and open sections stay.
"use strict";

const main = document.querySelector("main");
let version = "";
let shown = "";

/** What a child of either element is known by: a line of a diff by its text, and anything else by its id. */
function keysOf(node, wanted) {
  if (!node.matches(".lines > tbody")) return (child) => `${child.nodeName} ${child.id ?? ""}`;
  const text = (row) => `${row?.className} ${row?.lastElementChild?.textContent}`;
  const groups = [node, wanted].flatMap((parent) => [...Map.groupBy(parent.children, text)]);
  const repeated = new Set(groups.filter(([, rows]) => rows.length > 1).map(([each]) => each));
  return (row) => text(row) + (repeated.has(text(row)) ? text(row.nextElementSibling) : "");
}

/** Makes `node` like `wanted`. Children with the same key are matched in their order. */
function morph(node, wanted) {
  if (node.nodeType !== Node.ELEMENT_NODE) {
    if (node.data !== wanted.data) node.data = wanted.data;
    return;
  }
  if (node.isEqualNode(wanted)) return;
  for (const name of new Set([...node.getAttributeNames(), ...wanted.getAttributeNames()])) {
    const value = wanted.getAttribute(name);
    // Whether a section is open is up to the reader.
    if (name === "open" || value === node.getAttribute(name)) continue;
    if (value === null) node.removeAttribute(name);
    else node.setAttribute(name, value);
  }
  const key = keysOf(node, wanted);
  const spare = Map.groupBy(node.childNodes, key);
  const children = [...wanted.childNodes].map((child) => {
    const kept = spare.get(key(child))?.shift();
    if (kept) morph(kept, child);
    return kept ?? child;
  });
  for (const child of [...spare.values()].flat()) child.remove();
  // Moving an element would take its focus away, so text is what moves.
  let next = node.firstChild;
  for (const child of children) {
    while (child.parentNode === node && next !== child && next.nodeType === Node.TEXT_NODE) {
      const text = next;
      next = next.nextSibling;
      text.remove();
    }
    if (child === next) next = next.nextSibling;
    else node.insertBefore(child, next);
  }
}

/** The elements at the top of the window, innermost first, each with its place. */
function anchors(parent) {
  if (parent.matches("details:not([open])")) return [];
  const child = [...parent.children].find((each) => !each.matches("aside") && each.getBoundingClientRect().bottom > 0);
  return child ? [...anchors(child), [child, child.getBoundingClientRect().top]] : [];
}

function show(html) {
  const page = new DOMParser().parseFromString(html, "text/html");
  const before = scrollY > 0 ? anchors(main) : [];
  document.title = page.title;
  const { anchorNode, anchorOffset, focusNode, focusOffset, isCollapsed } = getSelection();
  const ends = isCollapsed ? [] : [anchorNode, focusNode].map((end) => [end, end.textContent]);
  morph(main, page.querySelector("main"));
  // A node that is moved loses its selection.
  if (ends.length && ends.every(([end, text]) => end.isConnected && end.textContent === text)) {
    getSelection().setBaseAndExtent(anchorNode, anchorOffset, focusNode, focusOffset);
  }
  const [anchor, top] = before.find(([element]) => element.isConnected) ?? [];
  if (anchor) scrollBy(0, anchor.getBoundingClientRect().top - top);
}

async function refresh() {
  const response = await fetch(location.pathname + location.search, {
    headers: { "If-None-Match": version },
    signal: AbortSignal.timeout(60000),
  });
  if (response.status === 304) return;
  if (!response.ok) throw new Error(response.statusText);
  const html = await response.text();
  if (html !== shown) show(html);
  shown = html;
  version = response.headers.get("ETag") ?? "";
}

async function follow() {
  const start = performance.now();
  if (!document.hidden) {
    const [tone, words] = await refresh().then(
      () => ["good", "Live"],
      () => ["wary", "Not updating"],
    );
    const contact = document.getElementById("contact");
    contact.className = tone;
    if (contact.textContent !== words) contact.textContent = words;
  }
  // A large page waits longer, so that it never keeps the machine busy.
  setTimeout(follow, Math.min(10000, Math.max(1000, 5 * (performance.now() - start))));
}

/** Keeps what the reader has opened or closed through a reload. */
function rememberSections() {
  const place = location.pathname + location.search;
  const isOpen = JSON.parse(sessionStorage.getItem(place)) ?? {};
  for (const section of main.querySelectorAll("details")) section.open = isOpen[section.id] ?? section.open;
  addEventListener("pagehide", () => {
    const sections = [...main.querySelectorAll("details")].map((section) => [section.id, section.open]);
    sessionStorage.setItem(place, JSON.stringify(Object.fromEntries(sections)));
  });
}

follow();
rememberSections();
