"""The web page in Chromium, on a real server."""

import struct
import zlib

import pytest
from playwright.sync_api import expect

from radiotread import simulation

SIZES = {"phone": (360, 640), "desktop": (1280, 800)}
expect.set_options(timeout=60_000)


class User:
    """One person's browser. Things are found as they would find them, by their role and name."""

    def __init__(self, page):
        self.page, self.dialog, self.panel = page, page.get_by_role("dialog"), page.get_by_role("main")
        self.message, self.connection = page.locator("#message"), page.locator("#connection")
        self.picture = page.locator(".leaflet-image-layer")

    def button(self, name, within=None):
        return (within or self.page).get_by_role("button", name=name, exact=True)

    def press(self, name, within=None):
        self.button(name, within).click()

    def menu(self, name):
        return self.page.get_by_role("combobox", name=name, exact=True)

    def open(self, title):
        card = self.page.locator("details.card", has=self.page.get_by_role("heading", name=title, exact=True))
        if card.get_attribute("open") is None:
            card.locator("summary").first.click()
        return card

    def rows(self, of):
        return self.page.get_by_role("list", name=of, exact=True).get_by_role("listitem")

    def answer(self, button, fields=None):
        for label, text in (fields or {}).items():
            self.dialog.get_by_label(label).fill(str(text))
        pressed = self.button(button, self.dialog).element_handle()
        pressed.click()
        pressed.wait_for_element_state("hidden")

    def choose_files(self, button, *files):
        chooser = self.page.get_by_label(button, exact=True).first
        expect(chooser).not_to_have_attribute("aria-disabled", "true")
        chooser.set_input_files(files)

    def on_screen(self, x_m, y_m):
        """Where a place is, on a plan of 48 by 20 m. The plan moves as the panel makes room for it."""
        expect(self.picture).to_be_visible()
        self.page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
        box = self.picture.bounding_box()
        return box["x"] + x_m / 48 * box["width"], box["y"] + (1 - y_m / 20) * box["height"]

    def tap(self, x_m, y_m):
        expect(self.button("Cancel", self.page.locator("#prompt"))).to_be_visible()
        self.page.mouse.click(*self.on_screen(x_m, y_m))

    def mark(self, x_m, y_m):
        self.press("I am here")
        with self.page.expect_response("**/label") as reply:
            self.tap(x_m, y_m)
        return reply.value

    def cut_off(self):
        """Whatever reaches past the sides of the screen."""
        return self.page.evaluate("""[...document.querySelectorAll('header *, nav *, main *, dialog *')]
            .filter(one => one.checkVisibility() && one.getBoundingClientRect().right > innerWidth)
            .map(one => one.outerHTML)""")


@pytest.fixture
def visit(chromium, server):
    """Opens the page. The test fails on a script's error, an alert, or a request to anything but the server."""
    contexts, faults = [], []

    def visit(place, size="phone", token=None, server=server):
        viewport = dict(zip(("width", "height"), SIZES[size], strict=True))
        contexts.append(chromium.new_context(viewport=viewport, has_touch=size == "phone", reduced_motion="reduce"))
        page = contexts[-1].new_page()
        page.set_default_timeout(60_000)
        own, refusal = (server.url, "blob:", "data:"), "Failed to load resource"
        page.on("console", lambda line: line.type != "error" or refusal in line.text or faults.append(line.text))
        page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.goto(f"{server.url}/t/{token or server.token}/#{place}")
        return User(page)

    yield visit
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture(scope="session")
def picture():
    """A grey PNG of 48 by 20 pixels, as a file to choose."""

    def picture(shade=200):
        def chunk(body):
            return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

        header, pixels = struct.pack(">IIBBBBB", 48, 20, 8, 0, 0, 0, 0), bytes([0, *[shade] * 48]) * 20
        chunks = b"IHDR" + header, b"IDAT" + zlib.compress(pixels), b"IEND"
        return {
            "name": "plan.png",
            "mimeType": "image/png",
            "buffer": b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, chunks)),
        }

    return picture


@pytest.fixture
def planned(venue, picture):
    """A venue with a plan of 48 by 20 m on each of two floors."""
    for floor in (0, 1):
        venue.ok("PUT", f"/floors/{floor}/plan", params={"width_m": 48, "height_m": 20}, content=picture()["buffer"])
    return venue


@pytest.fixture
def scan(site, sent):
    """Has a device send new scans from a place."""
    seeds = iter(range(1000))

    def scan(venue, device, xy=(6, 4), count=1, **fields):
        scans = sent(simulation.scans_at(site.building, [xy] * count, seed=next(seeds)))
        return venue.ok("POST", "/track", json={"device": device, "scans": [one | fields for one in scans]})

    return scan
