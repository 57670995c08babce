from html.parser import HTMLParser

import pytest
from jinja2 import UndefinedError
from markdown_it import MarkdownIt

from evalstrata.pages.plots import Mark, bars, points
from evalstrata.pages.render import render
from results.helpers import answers, invoke, save

NAME = "1. <script>x</script> {{7*7}} [a](//b) |*c*\x1b[31m"
SHOWN = NAME.replace("\x1b", "\\x1b")


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data

    def find(self, *names):
        return [attrs for tag, attrs in self.tags if tag in names]


@pytest.mark.parametrize(
    "command",
    [
        ["score"],
        ["compare"],
        ["compare", "--model", NAME, "--model", "b"],
        ["compare", "--from", "1.0.0"],
        ["errata", "rescore"],
    ],
)
def test_names_stay_text_in_every_output(quiz, command):
    results = save(quiz, answers(NAME, bool), answers("b", lambda n: n < 9), answers("c", bool, 1))
    terminal = invoke(quiz.root, *command, results, "--html", "page.html").stdout
    markdown = invoke(quiz.root, *command, results, "--markdown").stdout
    page = Page((quiz.root / "page.html").read_text("utf-8"))
    rendered = Page(MarkdownIt().enable("table").render(markdown))

    assert SHOWN in terminal
    assert SHOWN in page.text
    assert SHOWN in rendered.text
    assert page.find("svg")
    assert not page.find("script", "img", "iframe")
    assert all(attrs["href"].startswith(("#", "data:")) for attrs in page.find("a", "link"))
    assert not rendered.find("script", "a", "em", "ol")


def test_a_missing_value_fails_loudly():
    with pytest.raises(UndefinedError):
        render("base.html", title="Only a title")


def test_marks_are_placed_to_scale():
    page = Page(points([Mark("a", 0.25, 0, 1), Mark("unknown", None)], "t", span=(0, 1)))
    (dot,), reach = page.find("circle"), page.find("line")[-1]
    start, end = float(reach["x1"]), float(reach["x2"])
    assert (float(dot["cx"]) - start) / (end - start) == pytest.approx(0.25, abs=0.001)

    up, down = Page(bars([Mark("up", 30), Mark("down", -10)], "t")).find("rect")
    assert float(up["width"]) == pytest.approx(3 * float(down["width"]), abs=0.5)
    assert float(down["x"]) + float(down["width"]) == pytest.approx(float(up["x"]), abs=0.2)


@pytest.mark.parametrize("marks", [[], [Mark("a", 0)], [Mark("题" * 99, None)]])
def test_plots_of_nothing_still_draw(marks):
    assert Page(bars(marks, "t") + points(marks, "t")).find("svg")
