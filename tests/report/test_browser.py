"""The report in headless Chromium."""

import re
import shutil

import pytest

from evalstrata.report.page import SECTIONS
from report.helpers import HOSTILE, LEAKED, plain, report, sums


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api")
    found = filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome")))
    if not (program := next(found, None)):
        pytest.skip("there is no Chromium on the PATH")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser):
    def open_report(workspace, **options):
        page = browser.new_page(**options)
        page.problems, page.requests = [], []
        page.on("console", lambda message: page.problems.append(message.text))
        page.on("pageerror", lambda error: page.problems.append(str(error)))
        page.on("request", lambda request: page.requests.append(request.url))
        page.goto((workspace.root / "reports/index.html").as_uri())
        return page

    yield open_report
    for context in browser.contexts:
        context.close()


def shown(page, section):
    return page.locator(f"#{section} article:visible header .id").all_text_contents()


def test_it_is_one_file_whose_links_all_lead_to_sections(english, visit):
    page = visit(english)

    assert page.problems == []
    assert page.requests == [page.url]
    assert page.locator("section").evaluate_all("all => all.map(s => s.id)") == list(SECTIONS)
    links = page.locator("a").evaluate_all("all => all.map(a => a.getAttribute('href'))")
    assert set(links) == {f"#{name}" for name in SECTIONS}


def test_markup_templates_and_terminal_escapes_stay_text(english, visit):
    page = visit(english)

    card = page.locator("#queue article", has_text="s/<i>odd</i>")
    assert card.locator("p.text").text_content() == HOSTILE.replace("\x1b", "\\x1b")
    assert card.locator(".faulty").all_text_contents() == ["<u>", "<u>"]
    assert card.locator(".is-key .text").all_text_contents() == ["c"]
    assert "<svg onload=alert(1)>" in page.locator("#coverage tbody th").all_text_contents()
    assert "{{ task }}" in page.locator("#levels tbody th").all_text_contents()
    assert page.locator("img, u, [onload], [onerror], section h1").count() == 0
    assert page.title().startswith("demo 1.0.0")


def test_the_policy_stops_markup_that_is_put_into_the_file(copy, visit):
    added = "<script>document.title='taken'</script><style>h1 {display: none}</style></main>"
    copy.write("reports/index.html", report(copy).replace("</main>", added))
    page = visit(copy)

    assert page.title() != "taken"
    assert page.locator("h1").is_visible()
    assert len(page.problems) == 2


def test_the_queue_is_searched_and_filtered(english, visit):
    page = visit(english)
    search = page.locator("#queue [type=search]")

    search.fill("香蕉")
    assert shown(page, "queue") == ["s/zh"]
    search.fill("ｓａｉｌｓ  OAKBY")
    assert shown(page, "queue") == ["s/mill-1", "s/mill-2"]
    search.fill("(.*")
    assert shown(page, "queue") == []
    assert page.locator("#queue .nothing").is_visible()
    search.fill("")
    page.locator("#queue select").select_option("wrong_key")
    assert set(shown(page, "queue")) == {"s/mill-1", "s/mill-2", "s/sum-0"}
    page.locator("#queue [type=checkbox]").check()
    assert shown(page, "queue") == ["s/sum-0"]


def test_lists_are_paged_and_show_whole_without_scripts(english, visit):
    page = visit(english)
    lengths = [len(shown(page, "boundaries"))]
    while (more := page.locator("#boundaries button")).is_visible():
        more.click()
        lengths.append(len(shown(page, "boundaries")))

    assert lengths == [5, 30, 45]
    assert len(shown(visit(english, java_script_enabled=False), "boundaries")) == 45


def test_pairs_stand_side_by_side_and_matches_are_marked(english, visit):
    page = visit(english)

    conflict, repeat = page.locator("#duplicates article").all()
    assert set(conflict.locator("mark").all_text_contents()) == {"4", "6"}
    assert "".join(repeat.locator("mark").all_text_contents()).replace(" ", "") in (".!", "!.")
    left, right = (side.bounding_box() for side in repeat.locator("> div").all())
    assert left["y"] == right["y"] and left["x"] + left["width"] <= right["x"] + 1
    assert page.locator("#leaks mark").text_content().rstrip("？") == LEAKED.rstrip("？")


def test_simulated_evidence_says_so_wherever_it_appears(english, visit):
    page = visit(english)

    marked = {name for name in SECTIONS if page.locator(f"#{name} .simulated").count()}
    assert marked == {"attention", "pass-rates", "size", "agreement", "boundaries", "queue"}
    assert page.locator(".tiles .simulated").count() == 2


def test_the_chinese_page_has_no_english_sentence_of_ours(chinese, visit):
    page = visit(chinese)
    # What remains without items' text, ids and commands is our own wording.
    text = page.evaluate(
        """() => {
            document.querySelectorAll('.text, code, script').forEach(node => node.remove());
            return document.body.textContent;
        }"""
    )

    assert page.locator("html").get_attribute("lang") == "zh-Hans"
    assert "4 个独立模型中有 100% 回答“7”，而答案是“2000”。" in text
    assert re.findall(r"[A-Za-z]+ [a-z]+ [a-z]+", text) == []


def test_it_fits_a_phone(english, visit):
    page = visit(english, viewport={"width": 390, "height": 800})

    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_sections_without_evidence_say_so(workspace, visit):
    page = visit(plain(workspace, sums(3)).build())

    absent = {name for name in SECTIONS if page.locator(f"#{name} .absent:visible").count()}
    assert absent >= {"pass-rates", "agreement", "leaks", "boundaries", "queue", "duplicates"}
    assert page.locator(".tiles [href='#leaks'] strong").text_content() == "–"
    assert page.locator(".simulated").count() == 0
