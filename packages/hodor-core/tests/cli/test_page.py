"""`report --html`, in a real browser."""

import os
import shutil

import pytest

from .browser import Browser

MARKUP = "</script><img src=x onerror='window.ran=1'><!--\"{{ 7*7 }}"
PICTURE = "graph.toDataURL()"
PIXELS = """((state) => {
  const wanted = parseInt(getComputedStyle(graph).getPropertyValue("--" + state).slice(1), 16);
  const { data } = graph.getContext("2d").getImageData(0, 0, graph.width, graph.height);
  let count = 0;
  for (let i = 0; i < data.length; i += 4)
    count += data[i + 3] === 255 && ((data[i] << 16) | (data[i + 1] << 8) | data[i + 2]) === wanted;
  return count;
})"""


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up("chromium is not on PATH (Debian: apt-get install chromium)")
    opened = Browser(program, tmp_path_factory.mktemp("chromium"))
    yield opened
    opened.close()


@pytest.fixture
def show(state, browser, tmp_path):
    page = tmp_path / "report.html"

    def write_and_open():
        state.text("report", "--html", page)
        browser.open(page)

    yield write_and_open
    assert [sent["request"]["url"] for sent in browser.seen("Network.requestWillBeSent")] == [page.as_uri()]
    assert browser.seen("Runtime.exceptionThrown") == []
    # What the page's policy blocks is logged as an error.
    assert [log for log in browser.seen("Log.entryAdded") if log["entry"]["level"] == "error"] == []


def text_of(browser, selector):
    return browser.value(f"document.querySelector('{selector}').textContent")


def test_names_and_messages_stay_text(state, browser, show):
    name = f"model.shop.{MARKUP}"
    for number in range(2):
        state.start(f"{number}{MARKUP}", hours_ago=9 - number)
        state.add(name, "volatile_sql", cause=MARKUP, parents=["late"], verdict="differs")
        state.add("late", "within_lag_tolerance", changed={MARKUP: None}, parents=[name])
    show()
    for section in ("#always", "#stale", "#wrong"):
        assert MARKUP in text_of(browser, section)
    browser.click(browser.centre("#always .node"))
    assert text_of(browser, "#details").count(MARKUP) == 2
    assert browser.value("[document.images.length, window.ran]") == [0, None]


def test_the_trend_has_a_bar_a_run_as_tall_as_its_share(state, browser, show):
    for reused in range(3):
        state.start(str(reused), hours_ago=9 - reused)
        for n in range(4):
            state.add(f"m{n}", "no_new_data" if n < reused else "code_changed")
    show()
    heights = browser.value(
        "[...document.querySelector('svg').querySelectorAll('rect.build')].map((r) =>"
        " r.getBoundingClientRect().height / r.closest('svg').clientHeight)"
    )
    assert heights == pytest.approx([1, 0.75, 0.5], abs=0.01)


def test_five_thousand_nodes_can_be_seen_searched_panned_and_zoomed(state, browser, show):
    state.start("run")
    for n in range(5000):
        parents = [f"m{n // 3}", f"m{n // 7}"] if n else []
        state.add(f"m{n}", "no_new_data" if n % 5 else "code_changed", parents=parents, cause=f"cause {n}")
    state.add("test.shop.hidden.0123456789", "no_new_data", kind="test", parents=["m9"])
    show()
    reused, built = (browser.value(f"{PIXELS}('{colour}')") for colour in ("reuse", "build"))
    assert built > 1000 and reused / built == pytest.approx(4, rel=0.3)
    whole = browser.value(PICTURE)

    browser.type("#search", " M4321")
    assert text_of(browser, "#matches") == "1 found"
    assert "model.shop.m4321 · reused · no_new_data: cause 4321" in text_of(browser, "#details")
    x, y = browser.centre("#graph")
    browser.drag((x, y), (x + 250, y + 100))
    browser.click((x, y))
    assert "m4321" not in text_of(browser, "#details")
    browser.click((x + 250, y + 100))
    assert "m4321" in text_of(browser, "#details")

    near = browser.value(PICTURE)
    browser.call("Input.dispatchMouseEvent", type="mouseWheel", x=x, y=y, deltaX=0, deltaY=60, modifiers=2)
    assert browser.value(PICTURE) != near
    browser.type("#search", " ")
    browser.click(browser.centre("#fit"))
    assert browser.value(PICTURE) == whole

    browser.type("#search", "hidden")
    assert browser.value("tests.checked") and "test.shop.hidden" in text_of(browser, "#details")
