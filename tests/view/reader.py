"""What a reader does with a page, and what they see on it."""

WINDOW = {"width": 1280, "height": 800}
_KEYS = {"↑": "ArrowUp", "↓": "ArrowDown", "←": "ArrowLeft", "→": "ArrowRight"}

# Boxes of one group that overlap, and text that runs out of its box.
_FAULTS = """() => {
  const faults = [];
  const frame = (box) => box.querySelector(":scope > .frame").getBoundingClientRect();
  for (const box of document.querySelectorAll(".box")) {
    const a = frame(box);
    for (let other = box.nextElementSibling; other; other = other.nextElementSibling) {
      const b = other.matches(".box") && frame(other);
      if (b && a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom)
        faults.push(`overlap: ${box.textContent}`);
    }
    for (const inner of box.querySelectorAll(":scope > text, :scope > .box > .frame")) {
      const b = inner.getBoundingClientRect();
      if (b.left < a.left || b.right > a.right || b.bottom > a.bottom)
        faults.push(`outside: ${inner.textContent}`);
    }
  }
  return faults;
}"""

# How many of the elements lie wholly in the canvas, with nothing of the page over them.
_IN_SIGHT = """(selector) => {
  const canvas = document.getElementById("canvas");
  const a = canvas.getBoundingClientRect();
  return [...document.querySelectorAll(selector)].filter((each) => {
    const b = each.getBoundingClientRect();
    return a.left <= b.left && b.right <= a.right && a.top <= b.top && b.bottom <= a.bottom
      && canvas.contains(document.elementFromPoint(b.x + b.width / 2, b.y + b.height / 2));
  }).length;
}"""

_SELECTION = """() => {
  const text = (selector) => document.querySelector(`#panel ${selector}`).textContent;
  return text(".kind").split(" · ")[1] ?? text("h1");
}"""

_SECTIONS = """() => [...document.querySelectorAll("#panel section")].map((section) => [
  section.firstChild.textContent,
  [...section.querySelectorAll(".row")].map((row) => (
    [...row.children].map((cell) => cell.textContent).filter(Boolean)
  )),
])"""


class Reader:
    def __init__(self, page):
        self.page = page

    def press(self, keys):
        """Keys with spaces between them. Returns the name of what is then selected."""
        for key in keys.split():
            self.page.keyboard.press(key[:-1] + _KEYS.get(key[-1], key[-1]))
        return self.selection()

    def search(self, query):
        """Goes to the first match."""
        self.count(query)
        return self.press("Enter")

    def count(self, query):
        self.page.evaluate('document.getElementById("canvas").focus()')
        self.page.keyboard.press("/")
        self.page.keyboard.insert_text(query)
        total = self.page.text_content("#results .total span")
        return int(total.split()[0].replace(",", ""))

    def toolbar(self, name, times=1):
        button = self.page.locator(f"#{name}").bounding_box()
        for _ in range(times):
            self.page.mouse.click(button["x"] + 8, button["y"] + 8)

    def selection(self):
        return self.page.evaluate(_SELECTION)

    def notice(self):
        return self.page.text_content("#notice")

    def panel(self):
        return self.page.inner_text("#panel")

    def sections(self):
        """The panel's rows, by the title of their section."""
        return dict(self.page.evaluate(_SECTIONS))

    def titled(self, title):
        return self.page.locator(f'.box:has(> text > .title:text-is("{title}"))')

    def place(self, selector=".box.selected > .frame"):
        return self.page.locator(selector).bounding_box()

    def in_sight(self, selector=".box.selected > .frame"):
        return self.page.evaluate(_IN_SIGHT, selector)

    def faults(self):
        return self.page.evaluate(_FAULTS)

    def settle(self):
        """Waits until the page has seen a wheel's turn or a new size of the window."""
        self.page.evaluate(
            "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"
        )
