// Mouse, touch and trackpad input as taps, pans and zooms. Positions are the window's, in pixels.

const DRAG_PX = 4;

export function onGestures(node, { tap, hover, pan, zoom }) {
  const pointers = new Map();
  let dragged = false;

  node.onpointerdown = (event) => {
    if (event.button !== 0) return;
    pointers.set(event.pointerId, event.clientX);
    dragged = pointers.size > 1;
    node.setPointerCapture(event.pointerId);
  };
  node.onpointermove = ({ pointerId, clientX: x, clientY: y }) => {
    if (!pointers.has(pointerId)) return hover(x, y);
    const before = pointers.get(pointerId);
    if (!(dragged ||= Math.abs(x - before) > DRAG_PX)) return;
    pointers.set(pointerId, x);
    const other = [...pointers].find(([id]) => id !== pointerId)?.[1];
    if (other === undefined) pan(before - x);
    // Fingers that are nearly above each other give no usable ratio.
    else zoom(Math.max(Math.abs(before - other), 20) / Math.max(Math.abs(x - other), 20), other);
  };
  node.onpointerup = (event) => {
    if (pointers.delete(event.pointerId) && !dragged) tap(event.clientX, event.clientY);
  };
  node.onpointercancel = (event) => pointers.delete(event.pointerId);
  node.onpointerleave = () => hover(-1, -1);
  node.addEventListener(
    "wheel",
    (event) => {
      // A trackpad's pinch arrives as Ctrl + scroll.
      const zooming = event.ctrlKey || event.metaKey;
      if (!zooming && Math.abs(event.deltaX) <= Math.abs(event.deltaY)) return;
      event.preventDefault();
      if (zooming) zoom(Math.exp(Math.max(-40, Math.min(event.deltaY, 40)) / 100), event.clientX);
      else pan(event.deltaX);
    },
    { passive: false },
  );
}
