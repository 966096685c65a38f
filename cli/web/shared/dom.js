// Building elements. Text from users only ever becomes text nodes.

export const byId = (id) => document.getElementById(id);
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

// `kind` is a tag and its classes, as in "p.muted". Children that are false, null or undefined are left out.
export function element(kind, ...children) {
  const [tag, ...classes] = kind.split(".");
  const node = document.createElement(tag);
  if (classes.length) node.className = classes.join(" ");
  node.append(...children.filter((child) => child || child === ""));
  return node;
}

export function button(label, onclick, ariaLabel = null) {
  return Object.assign(element("button", label), { type: "button", onclick, ariaLabel });
}

export function styled(node, properties) {
  for (const [name, value] of Object.entries(properties)) node.style.setProperty(name, value);
  return node;
}

export function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

// A drawing that stretches to its box while its strokes keep their width, so that it prints undistorted.
export function stretched(width, height, shapes) {
  return shape(
    "svg",
    { viewBox: `0 0 ${width} ${height}`, preserveAspectRatio: "none", "aria-hidden": true },
    ...shapes,
  );
}

// Replace a node's children, and keep the keyboard's focus on the control that has the same `name`.
export function refill(node, children) {
  const name = node.contains(document.activeElement) && document.activeElement.name;
  const fragment = document.createDocumentFragment();
  for (const child of children) if (child) fragment.append(child);
  node.replaceChildren(fragment);
  if (name) node.querySelector(`[name="${CSS.escape(name)}"]`)?.focus({ preventScroll: true });
}

// `refill`, unless `state` is as it was at the last call.
export function refillIfChanged(node, state, build) {
  const signature = JSON.stringify(state);
  if (node.signature !== signature) refill(node, build());
  node.signature = signature;
}

// Run `actions[key]` for keys that are pressed outside a field and without a shortcut's modifier, while `active()`.
export function onKeys(actions, active) {
  addEventListener("keydown", (event) => {
    const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
    const taken = event.target.matches?.(key === " " ? "input, select, button, summary" : "input, select");
    if (taken || event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(actions, key) || !active()) return;
    event.preventDefault();
    actions[key]();
  });
}

// Call `take` with the files that are dropped anywhere on the page.
export function onDrop(take) {
  const hover = (over) => (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dropping", over);
    if (event.type === "drop") take([...event.dataTransfer.files]);
  };
  addEventListener("dragover", hover(true));
  addEventListener("dragleave", hover(false));
  addEventListener("drop", hover(false));
}

// Call `take` with the files that are picked through `trigger`.
export function onPick(trigger, input, take) {
  trigger.onclick = () => input.click();
  input.onchange = () => {
    const files = [...input.files];
    input.value = "";
    take(files);
  };
}
