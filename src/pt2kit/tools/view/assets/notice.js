// One line under the drawing that says what a key or a button did, or could not do.

const notice = document.getElementById("notice");

export function notify(text = "") {
  notice.textContent = text;
}
