// Starts the page. page.py joins these modules into one script, so their top-level names
// must differ, and they must not import each other in a circle.

import { arrange } from "./arrange.js";
import { READABLE_SCALE, jump, measureWindow, whole } from "./camera.js";
import { clearCanvas } from "./canvas.js";
import "./clicks.js";
import "./controls.js";
import { canvas } from "./dom.js";
import { openAtFirst } from "./groups.js";
import { notify } from "./notice.js";
import "./panel.js";
import { followAddress, selected } from "./selection.js";
import "./signposts.js";
import "./trail.js";

openAtFirst();
arrange();
clearCanvas();
measureWindow();
jump(whole(READABLE_SCALE));
followAddress();
if (!selected) notify("Click a box or press ↓ to start. Enter opens a group, and / searches.");
new ResizeObserver(() => measureWindow(selected)).observe(canvas.parentNode);
