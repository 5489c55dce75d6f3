"""A window of VS Code, worked as a user works it."""

import json
import re

from playwright.sync_api import expect

from projects import REPOSITORY

_SHOTS = REPOSITORY / ".cache" / "screenshots"


class Window:
    def __init__(self, page, root):
        self.page, self._root = page, root

    def command(self, title):
        self._quick_open(f">{title}", title)

    def open(self, path):
        self._quick_open(str(self._root / path), path.rpartition("/")[2])
        expect(self.page.locator(".tab.active", has_text=path.rpartition("/")[2])).to_be_visible()

    def go_to(self, line):
        self.page.keyboard.press("Control+g")
        self.page.locator(".quick-input-box input").fill(f":{line}")
        self.page.keyboard.press("Enter")

    def replace_line(self, line, text):
        self.go_to(line)
        self.page.keyboard.press("Shift+End")
        self.page.keyboard.insert_text(text)

    def choose(self, text):
        self.page.locator(".quick-input-list .monaco-list-row", has_text=text).first.click()

    def answer(self, prompt, text):
        expect(self.page.locator(".quick-input-message")).to_contain_text(prompt)
        self.page.locator(".quick-input-box input").fill(text)
        self.page.keyboard.press("Enter")

    def code(self, text):
        return self.page.locator(".editor-instance .view-line", has_text=_spaced(text)).first

    def menu(self, target, *entries):
        """The target's context menu. A menu takes no click in its first moment."""
        target.click(button="right", position={"x": 60, "y": 8})
        for entry in entries:
            self.page.get_by_role("menuitem", name=re.compile(f"^{entry}")).click(delay=300)

    def title_button(self, view, name):
        header = self.page.locator(".sidebar .pane-header", has_text=view)
        header.hover()
        header.get_by_role("button", name=name).click()

    def close(self, tab):
        self.page.locator(".tab", has_text=tab).click(button="middle")

    def configure(self, **settings):
        """A `_` stands for a dot."""
        named = {f"testcarve.{name.replace('_', '.')}": value for name, value in settings.items()}
        (self._root / ".vscode").mkdir(exist_ok=True)
        (self._root / ".vscode" / "settings.json").write_text(json.dumps(named))

    def notice(self, text):
        return self.page.locator(".notification-toast", has_text=text)

    def press(self, notice, button):
        self.notice(notice).get_by_role("button", name=button, exact=True).click()

    def status(self, text):
        return self.page.locator(".statusbar-item", has_text=text)

    def lens(self, text):
        return self.page.locator(".codelens-decoration a:visible", has_text=_spaced(text))

    def row(self, text):
        return self.page.locator(".sidebar .monaco-list-row", has_text=text)

    def type_in_terminal(self, line):
        expect(self.page.locator(".xterm-rows:visible")).to_contain_text("$")
        self.page.locator(".xterm:visible").click()
        self.page.keyboard.type(line + "\n")

    def webview(self, purpose):
        """`webviewView` in the sidebar, and None for the newest panel."""
        chosen = f"[src*='purpose={purpose}']" if purpose else ":not([src*='purpose='])"
        return self.page.locator(f"iframe.webview{chosen}").last.content_frame.frame_locator("#active-frame")

    def photograph(self, name):
        self.page.screenshot(path=_SHOTS / f"{name}.png", animations="disabled")

    def _quick_open(self, typed, wanted):
        """The list is made when it opens, and a command shows only once its condition holds."""
        row = self.page.locator(".quick-input-list .monaco-list-row", has_text=wanted).first
        for attempt in reversed(range(10)):
            self.page.locator(".statusbar").focus()  # out of any webview or terminal
            self.page.keyboard.press("F1")
            self.page.locator(".quick-input-box input").fill(typed)
            try:
                expect(row).to_be_visible(timeout=5000)
                return row.click()
            except AssertionError:
                if not attempt:
                    raise
                self.page.keyboard.press("Escape")
        return None


def _spaced(text):
    """A lens has spaces that do not break."""
    return re.compile(r"\s".join(map(re.escape, text.split())))
