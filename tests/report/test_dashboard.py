import shutil
import socket

import pytest

from nightloop.report.dashboard.problems import problem_view
from nightloop.report.outline import read_outlines
from nightloop.report.publication.standing import standing
from nightloop.store.control import Control
from nightloop.store.locks import hold
from nightloop.store.workspace import Workspace
from tests.report.mornings import MARKUP, damage, dashboard, ledger_of, promoted, written_by_a_model
from tests.support import unavailable
from tests.toy import proposal, solver


@pytest.mark.slow
def test_only_its_own_page_can_read_it_or_press_its_buttons(inline_toy):
    toy = promoted(inline_toy)
    control = Control(Workspace(toy.root))
    with dashboard(toy) as served:
        assert served.url.startswith("http://127.0.0.1:")
        overview = served.ask("/")
        token = {"token": overview.field("token")}
        assert "default-src 'none'" in overview.headers["content-security-policy"]
        assert served.ask("/", if_none_match=overview.headers["etag"]).status == 304
        foreign = [
            {"host": "other.invalid"},
            {"host": "127.0.0.1:1"},
            {"origin": "http://127.0.0.1:1"},
            {"origin": "null"},
            {"sec_fetch_site": "same-site"},
        ]
        for headers in foreign:
            assert served.ask("/", **headers).status == served.ask("/pause", token, **headers).status == 403
        assert served.ask("/pause", {"token": "gü"}).status == 403
        assert served.ask("/pause", {"token": "x" * 5000}).status == 413
        assert served.ask("/pause").status == 405
        assert served.ask("/runs/../toy").status == served.ask("/runs/absent/toy").status == 404
        assert not control.paused
        assert served.ask("/pause", token).status == 303 and control.paused


@pytest.mark.slow
def test_a_stale_approval_is_refused_and_damage_is_explained(inline_toy):
    toy = promoted(inline_toy)
    with dashboard(toy) as served:
        shown = served.ask("/approve/toy")
        toy.run("--run-id", "second", "--candidate", toy.write("mine.py", solver(2)))
        refused = served.ask("/approve/toy", {name: shown.field(name) for name in ("token", "digest")})
        assert refused.status == 409 and "has changed since it was shown" in refused.text
        assert standing(Workspace(toy.root), "toy") == "awaiting"
        damage(ledger_of(toy))
        for path in ("/", "/runs", "/runs/first/toy"):
            assert "is damaged at line 1" in served.ask(path).text
        assert served.ask("/runs/second/toy").status == 200


def test_a_port_in_use_is_a_plain_error(inline_toy):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        refused = inline_toy().loop("dashboard", "--port", taken.getsockname()[1])
    assert refused.code == 2 and "is in use" in refused.stderr


def test_progress_is_the_champions_gap_to_the_records_in_comparable_runs(inline_toy):
    toy = inline_toy(challenger=solver(5))
    toy.write("problems/toy/records.csv", "target,value\na,100\nb,100\n")
    toy.run("--run-id", "first")
    toy.run("--run-id", "other-time", "--eval-only", "--time", 1)
    toy.run("--run-id", "rerun", "--eval-only")
    workspace = Workspace(toy.root)
    progress = problem_view(workspace, "toy", read_outlines(workspace, workspace.run_folders()).runs).progress
    # The targets' bases are 107 and 101, and the excess falls from 10 to 5.
    assert [mark.point[1] for mark in progress.plot.marks] == pytest.approx([0.14, 0.09, 0.09])
    assert (progress.against_records, progress.left_out) == (True, 1)


@pytest.mark.slow
def test_a_refutation_and_the_measured_total_are_shown_until_a_rollback(inline_toy, monkeypatch):
    toy = promoted(inline_toy)
    fickle = toy.write("mine.py", "import os\n" + solver("int(os.environ.get('TOY_EXCESS', 2))"))
    toy.run("--iters", 0, "--candidate", fickle)
    monkeypatch.setenv("TOY_EXCESS", "40")
    toy.run("--eval-only", "--wall-minutes", 60)
    with dashboard(toy) as served:
        card = served.ask("/").text.partition('id="problem-toy"')[2]
        assert "Total progress, measured" in card and "40 fresh pairs" in card
        for text in (card, served.ask("/approve/toy").text):
            assert "is refuted" in text and "<code>loop rollback --problem toy --to 1</code>" in text
        toy.loop("rollback", "--problem", "toy")
        assert "refuted" not in served.ask("/").text


@pytest.mark.slow
def test_the_leaders_line_is_shown_as_unconfirmed_until_it_is_promoted(inline_toy):
    toy = inline_toy()
    steps = [proposal(solver(9.5), "Step <b>one</b>."), proposal(solver(8.5), "Step two.")]
    toy.add_provider("one", generation=steps)
    for run_id in ("first", "second"):
        toy.run("--run-id", run_id, "--iters", 1, "--min-effect", 0.02, "--postmortem-limit", 0)
    toy.run("--eval-only")
    with dashboard(toy) as served:
        for path in ("/", "/runs/second/toy"):
            line = served.ask(path).text.partition('<span class="badge warn">unconfirmed</span>')[2]
            line = line.partition("</table>")[0]
            assert line.index("Step &lt;b&gt;one&lt;/b&gt;.") < line.index("+0.44%") < line.index("Step two.")
        assert toy.run("--candidate", toy.write("mine.py", solver(1)), "--iters", 0).json["promoted"]
        assert "The leader" not in served.ask("/").text


@pytest.fixture
def page():
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not chromium:
        unavailable("Chromium is not installed")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as browser:
        page = browser.new_page(viewport={"width": 390, "height": 800})
        page.set_default_timeout(120_000)
        yield page


@pytest.mark.slow
def test_a_morning_in_a_real_browser(inline_toy, page):
    toy = written_by_a_model(inline_toy, MARKUP)
    workspace, requested, complaints = Workspace(toy.root), [], []
    page.on("request", lambda request: requested.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(error.message))

    def fits_a_phone():
        return page.evaluate("document.documentElement.scrollWidth") <= 390

    with dashboard(toy) as served:
        page.goto(served.url)
        assert page.inner_text("h1") == "toy has a new champion" and fits_a_phone()
        page.get_by_role("button", name="Pause").click()
        page.get_by_text("Paused", exact=True).wait_for()
        assert Control(workspace).paused
        page.get_by_role("button", name="Resume").click()
        page.get_by_role("button", name="Pause").wait_for()
        assert not Control(workspace).paused

        page.get_by_role("link", name="Review and approve").click()
        page.get_by_role("button", name="Approve").click()
        page.get_by_role("heading", name="toy is approved").wait_for()
        assert standing(workspace, "toy") == "approved"

        # Replay the run under its lock, as another process would write it.
        lines = ledger_of(toy).read_bytes().splitlines(keepends=True)
        half = next(index for index, line in enumerate(lines) if b'"nominated"' in line)
        ledger_of(toy).write_bytes(b"".join(lines[:half]))
        with hold(ledger_of(toy).with_name(".run.lock"), "the run"):
            page.goto(f"{served.url}runs/first/toy")
            assert page.inner_text(".eyebrow .badge") == "Running"
            page.click("#candidate-c2 summary")
            with ledger_of(toy).open("ab") as ledger:
                ledger.writelines(lines[half:])
            page.get_by_role("heading", name="toy has a new champion").wait_for()
        assert f"Review {MARKUP}" in page.inner_text("#candidate-c2") and fits_a_phone()
        assert "taken" not in page.title() and complaints == []
        assert all(url.startswith(served.url) for url in requested)

        page.goto(ledger_of(toy).with_name("report.html").as_uri())
    backgrounds = set()
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(backgrounds) == 2 and complaints == []
