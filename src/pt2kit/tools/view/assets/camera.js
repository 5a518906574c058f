// Panning and zooming, by pointer, wheel, touch and on request.

const canvas = document.getElementById("canvas");
const world = document.getElementById("world");
const camera = { x: 0, y: 0, scale: 1, flight: 0, wasDragged: false, onMove() {} };

const SMALLEST_SCALE = 0.01;
const LARGEST_SCALE = 3;
const READABLE_SCALE = 0.8;
const BORDER = 24;

function moveCamera({ x, y, scale = camera.scale }) {
  Object.assign(camera, { x, y, scale });
  world.setAttribute("transform", `translate(${x} ${y}) scale(${scale})`);
  camera.onMove();
}

function jump(target) {
  cancelAnimationFrame(camera.flight);
  moveCamera(target);
}

function fly(target) {
  if (matchMedia("(prefers-reduced-motion: reduce)").matches) return jump(target);
  cancelAnimationFrame(camera.flight);
  const [start, began] = [{ ...camera }, performance.now()];
  const step = () => {
    const done = 1 - (1 - Math.min(1, (performance.now() - began) / 280)) ** 3;
    const mix = (key) => start[key] + (target[key] - start[key]) * done;
    moveCamera({ x: mix("x"), y: mix("y"), scale: mix("scale") });
    if (done < 1) camera.flight = requestAnimationFrame(step);
  };
  step();
}

// The camera that shows a box whole, or its top if that would be smaller than `least`.
function framing(box, least, most = 1) {
  const place = bounds(box);
  const view = canvas.getBoundingClientRect();
  const [width, height] = [view.width - 2 * BORDER, view.height - 2 * BORDER];
  const fitting = Math.min(most, width / place.width, height / place.height);
  const scale = Math.max(least, fitting);
  const top = BORDER + Math.max(0, (height - place.height * scale) / 2);
  const x = view.width / 2 - (place.x + place.width / 2) * scale;
  return { x, y: top - place.y * scale, scale };
}

function isInView(box) {
  const place = bounds(box);
  const view = canvas.getBoundingClientRect();
  const [x, y] = [camera.x + place.x * camera.scale, camera.y + place.y * camera.scale];
  const [right, bottom] = [x + place.width * camera.scale, y + place.height * camera.scale];
  return x >= 0 && y >= 0 && right <= view.width && bottom <= view.height;
}

function bringIntoView(box) {
  if (camera.scale >= READABLE_SCALE / 2 && isInView(box)) return;
  fly(framing(box, READABLE_SCALE, Math.max(camera.scale, READABLE_SCALE)));
}

function zoom(factor, clientX, clientY) {
  const view = canvas.getBoundingClientRect();
  const x = clientX === undefined ? view.width / 2 : clientX - view.left;
  const y = clientY === undefined ? view.height / 2 : clientY - view.top;
  const scale = Math.min(LARGEST_SCALE, Math.max(SMALLEST_SCALE, camera.scale * factor));
  const change = scale / camera.scale;
  jump({ x: x - (x - camera.x) * change, y: y - (y - camera.y) * change, scale });
}

canvas.addEventListener("wheel", (event) => {
  event.preventDefault();
  const unit = event.deltaMode ? 24 : 1;
  const [across, down] = [event.deltaX * unit, event.deltaY * unit];
  if (event.ctrlKey || event.metaKey) {
    zoom(Math.exp(-Math.max(-30, Math.min(30, down)) / 120), event.clientX, event.clientY);
  } else if (event.shiftKey) {
    jump({ x: camera.x - across - down, y: camera.y });
  } else {
    jump({ x: camera.x - across, y: camera.y - down });
  }
}, { passive: false });

const pointers = new Map();

canvas.addEventListener("pointerdown", (event) => {
  if (event.button > 1) return;
  pointers.set(event.pointerId, event);
  camera.wasDragged = false;
});

addEventListener("pointermove", (event) => {
  const last = pointers.get(event.pointerId);
  if (!last) return;
  const distance = (a, b) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);
  if (!camera.wasDragged && distance(event, last) < 4) return;
  camera.wasDragged = true;
  pointers.set(event.pointerId, event);
  const other = [...pointers.values()].find((each) => each !== event);
  if (other) {
    const spread = (distance(event, other) + 1) / (distance(last, other) + 1);
    zoom(spread, other.clientX, other.clientY);
  } else {
    const [across, down] = [event.clientX - last.clientX, event.clientY - last.clientY];
    jump({ x: camera.x + across, y: camera.y + down });
  }
});

for (const type of ["pointerup", "pointercancel"]) {
  addEventListener(type, (event) => pointers.delete(event.pointerId));
}
