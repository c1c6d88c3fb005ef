"""The report, as an engineer moves through it in a browser, and its summary in Markdown."""

import json
import random
import re
import shutil

import pytest

from harness import ROOT, analyze, headroom, run, table
from mpi_traces import MpiTrace, simulate
from perf_data import SOURCE, Program, Recording
from profile_files import UNEVEN, write_cube
from report_text import listed_functions, pages, report_data, report_text
from test_maqao import one_view
from timer_data import TimerRecording

FUNCTIONS = ".all-functions tbody td:first-child"


@pytest.fixture(scope="module")
def store(study, tmp_path_factory):
    return analyze(tmp_path_factory.mktemp("store"), *study)


@pytest.fixture(scope="module")
def page(store):
    return store.with_suffix(".html")


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trace")
    return analyze(folder, simulate(1, 24, 400, 5).write(folder / "run.prv"))


@pytest.fixture(scope="module")
def series(tmp_path_factory):
    """30 profiles of 300 functions, of which 44 change. r13 has most ranks, so the advice is about it."""
    folder = tmp_path_factory.mktemp("series")

    def profile(index):
        times = {f"main/step_{number:03}": 1 + number / 100 + (index > 0 and number < 44)
                 for number in range(300)}
        return {(rank, 0): {"main": 0.001, **times, "main/MPI_Barrier": 100 * rank}
                for rank in range(4 if index == 13 else 2)}

    return analyze(folder, *[write_cube(folder / f"{index}.cubex", profile(index)) for index in range(30)])


def test_the_store_alone_gives_the_same_report(store, page, tmp_path):
    headroom("report", store, "-o", tmp_path / "again.html")
    assert (tmp_path / "again.html").read_text() == page.read_text()
    assert not re.search(r'(src|href)="(?!#)', page.read_text())
    assert ".html or .md" in headroom("report", store, "-o", tmp_path / "a.pdf", status=2).stderr
    assert "r9" in headroom("report", store, "--run", "r9", "-o", tmp_path / "a.html", status=2).stderr


def test_every_link_leads_to_a_page(store, trace, series):
    for each in (store, trace, series):
        [data] = report_data(each)
        functions = [f"function-{number}" for number, _ in enumerate(data["index"]["functions"])]
        known = {"", *pages(each), *functions}
        links = re.findall(r'href="#([^"]*)"', each.with_suffix(".html").read_text())
        assert links and {link.split("/")[-1] for link in links} <= known and "" not in links


def test_it_has_every_part_of_a_comparison(store):
    text = report_text(store)
    assert set(re.findall(r"^#+ (.*)", text, re.MULTILINE)) >= {
        "Global metrics", "If no scalar integer", "If FP vectorised", "If fully vectorised",
        "If only FP arithmetic", "If OpenMP perfectly balanced", "Innermost and single loops: coverage",
        "Innermost and single loops: count", "Outermost loops: coverage", "Cumulated coverage with all loops",
        "Time by category", "Coverage by category", "Path count: coverage", "Path count: count",
        "Compilation options", "Experiment summaries"}
    assert "| Total time (s) | 1.10 | 0.900 | 0.400 |" in text
    assert "| … and perfect load distribution | ≤ 1.00× | ≤ 1.70× | ≤ 1.28× |" in text
    assert "| Processes observed | 1 | same as r0 | 4 |" in text


def test_the_first_screen(browser, page):
    browser.open(page)
    assert browser.texts(".views a") == ["Summary", "Code", "Parallel", "Timeline", "Compare", "Details"]
    assert browser.texts(".strips > span") == ["1.10 s", "0.900 s", "0.400 s"]
    assert re.match(r".*: \d+% of the wall time goes to computing", browser.texts(".lead")[0])
    assert len(browser.texts(".across li")) == 3
    assert browser.value("""[".lead", ".strips", "#curve svg", ".across h3"].every(
        (selector) => one(selector).getBoundingClientRect().bottom < innerHeight)""")
    assert browser.value("one('#curve').offsetTop === one('#wall-time').offsetTop")


def test_each_figure_of_the_verdict_equals_that_at_its_link(browser, store, trace, series, tmp_path):
    old = shutil.copy(ROOT / "tests" / "cli" / "fixtures" / "version-1" / "results.h5", tmp_path / "old.h5")
    headroom("report", old, "-o", tmp_path / "old.html")
    for each in (store, trace, series, old):
        entries = table(each, "verdict")
        assert entries
        for number, entry in enumerate(entries, 1):
            browser.open(each.with_suffix(".html"), "#r0/summary/evidence")
            card = f"{'#evidence' if number > 3 else '.across'} li:nth-child({number})"
            [figure] = browser.texts(f"{card} .figure")
            assert "nan" not in figure and (each == old or f"{entry['share_pct']:.0f}%" in figure)
            assert entry["speedup"] is None or f"{entry['speedup']:.2f}×" in figure
            browser.click(f"{card} h3 a")
            assert browser.address().startswith(f"#{entry['run']}/") and "summary" not in browser.address()
            advice = zip(browser.texts("#advice h3"), browser.texts("#advice .figure"))
            assert (entry["action"], re.sub(r" in r\d$", "", figure)) in advice
            assert len(browser.texts("main section")) > 1


def test_the_gains_of_a_run_in_doubt_are_not_of_its_wall_time(program, tmp_path):
    recording = Recording(program).sample(300, "in_triad", "after_triad").off_cpu(400, 1000, preempted=True)
    text = report_text(analyze(tmp_path, recording.end(1000).write(tmp_path / "a.data")))
    assert "% of the time outside MPI, OpenMP and preemption" in text and "% of the wall time" not in text


def test_back_returns_to_the_place_that_was_left(browser, page):
    browser.open(page, "#r1/functions", height=300)
    browser.click("th button", "With callees (%)")
    order = browser.texts(FUNCTIONS)
    browser.point("td a", "setup")
    scrolled = browser.value("scrollY")
    browser.click("td a", "setup")
    assert browser.texts(".place") == ["Functionsetup"] and browser.value("scrollY") == 0 < scrolled
    browser.back()
    assert (browser.address(), browser.value("scrollY")) == ("#r1/functions", scrolled)
    assert browser.texts(FUNCTIONS) == order


def test_a_pasted_link_opens_its_fold(browser, page):
    assert browser.open(page).texts("#evidence li") == []
    link = browser.value("one('#evidence .anchor').hash")
    browser.open(page, link, height=400)
    assert browser.texts("#evidence li")
    assert browser.value("one('#evidence').getBoundingClientRect().top") < 100
    assert browser.open(page, "#r7/nowhere").address() == "#r2/summary"


def test_one_choice_of_run_holds_in_all_views(browser, store, page):
    browser.open(page).click(".strips a", "r1")
    browser.click(".views a", "Code")
    assert browser.address() == "#r1/functions"
    browser.click("td a", "triad")
    assert browser.texts("#figures td")[:2] == ["35.3", "0.600"]
    browser.value("one('select').focus()")
    browser.press("ArrowDown")
    assert browser.address().startswith("#r2/function-") and browser.texts(".place") == ["Functiontriad"]
    figures = listed_functions(store, "r2")["triad"]
    assert dict(zip(browser.texts("#figures th"), browser.texts("#figures td"))) == figures
    [row] = [row for row in table(store, "functions") if (row["run"], row["function"]) == ("r2", "triad")]
    assert (figures["Own (%)"], figures["Most rank (s)"]) == (f"{row['self_pct']:.1f}", "0.180")
    browser.click("#by-rank summary")
    assert browser.texts("#by-rank td.n") == ["0.12", "0.14", "0.16", "0.18"]


def test_filtering_sorting_and_searching_cover_all_functions(browser, series):
    browser.open(series.with_suffix(".html"), "#r13/functions")
    assert "main" not in browser.texts(FUNCTIONS) and "25 of 302" in browser.texts(".count")[0]
    browser.click("th button", "With callees (%)")
    assert browser.texts(FUNCTIONS)[0] == "main"
    browser.click("th button", "Function")
    browser.click(".count button")
    assert len(browser.texts(FUNCTIONS)) == 302
    browser.click("main input")
    browser.press(*"MAI")
    assert browser.texts(FUNCTIONS) == ["main"]
    browser.click("h1")
    browser.press("/", *"p_044", "Enter")
    assert browser.texts(".place") == ["Functionstep_044"] and browser.texts("#calls td")[0] == "main"


def test_a_function_in_any_table_or_tree_leads_to_its_source(browser, page):
    for address, selector in [("#r0/summary", "td a"), ("#r0/functions", "td a"), ("#r0/loops", "td a"),
                              ("#r0/callers", ".tree a"), ("#r0/call-tree", ".tree a"),
                              ("#r2/changes", "td a"), ("#r0/side-by-side", "td a"),
                              ("#r0/call-tree", ".flame a")]:
        browser.open(page, address).click(selector, "nest")
        if selector == ".flame a":
            assert browser.value("one('.flame a', 'nest').offsetWidth / one('.flame').offsetWidth") > 0.99
            browser.click(selector, "nest")
        assert browser.texts(".place") == ["Functionnest"], address
        assert browser.texts("#source .hottest .listing") == ["    movups (%rsi,%rax), %xmm1"]


def test_the_hottest_instruction_is_in_view(browser, tmp_path):
    long_setup = "inc %rax\n" * 300 + "in_setup:\n dec %rbx"
    program = Program(tmp_path, source=SOURCE.replace("in_setup:", long_setup))
    store = analyze(tmp_path, Recording(program).sample(9, "in_setup").end(9).write(tmp_path / "a.data"))
    browser.open(store.with_suffix(".html")).click("td a", "setup")
    assert browser.texts("#instructions .hottest .listing") == ["decq %rbx"]
    assert browser.value("""one("#instructions .hottest").getBoundingClientRect().bottom
        <= one("#instructions .box").getBoundingClientRect().bottom""")


def test_a_timeline_zooms_pans_and_names_what_is_under_the_pointer(browser, program, tmp_path):
    def extent():
        return [float(number) for number in re.findall(r"([\d.]+) s", browser.texts(".extent")[0])]

    recording = TimerRecording(program).compute(1, 601, "in_triad", "after_triad")
    recording.compute(601, 1101, "in_inner", "after_nest").end(1100).write(tmp_path / "run" / "rank0.data")
    browser.open(analyze(tmp_path, tmp_path / "run").with_suffix(".html"), "#r0/timeline")
    browser.point("canvas", across=0.8, down=0.3)
    assert "nest" in browser.texts(".pointed")[0]
    browser.point("canvas", across=0.4, down=0.3)
    assert "triad" in browser.texts(".pointed")[0]
    assert extent() == pytest.approx([0, 1.1], abs=0.01)
    browser.turn_wheel("canvas", -400, down=0.3)
    browser.value("await new Promise((done) => { const look = () => "
                  "one('.extent').textContent.startsWith('0.00') ? setTimeout(look, 5) : done(); look(); })")
    begin, end = extent()
    assert end - begin == pytest.approx(1.1 / 4, rel=0.05)
    browser.click("canvas", drag_px=300, down=0.3)
    assert extent()[0] < begin - 0.05 and browser.address() == "#r0/timeline"
    browser.press("0", "+", "ArrowRight", "ArrowRight")
    assert extent() == pytest.approx([0.55, 1.1], abs=0.01)
    browser.click("button", "Whole")
    browser.click("canvas", across=0.4, down=0.3)
    assert browser.texts(".place") == ["Functiontriad"]


def test_a_short_wait_becomes_wide_and_names_its_call(browser, tmp_path):
    trace = MpiTrace(2)
    for rank in (0, 1):
        trace.call(rank, "Barrier", 5000 + 20 * rank, 5030, 1).compute(rank, 10_000)
    browser.open(analyze(tmp_path, trace.write(tmp_path / "a.prv")).with_suffix(".html"), "#r0/timeline")
    for _ in range(6):
        browser.click("button", "+")
    for across in (0.57, 0.68):
        browser.point("canvas", across=across, down=0.2)
        assert "MPI_Barrier" in browser.texts(".pointed")[0]
    assert "exchange_halo" not in "".join(browser.texts(".legend"))


def test_a_heat_map_gives_its_values(browser, trace):
    browser.open(trace.with_suffix(".html"), "#r0/messages")
    sent = {(row["sender"], row["receiver"]): row["bytes"] for row in table(trace, "mpi_matrix")}
    told = set()
    for step in range(12):
        browser.point("canvas", across=0.1 + step / 15, down=0.3)
        sender, receiver, words = re.match(r"(\d+) · (\d+)\n(.*)", browser.texts(".pointed")[0]).groups()
        size = sent.get((int(sender), int(receiver)))
        assert words == (f"{size} bytes" if size else "no messages")
        told.add(bool(size))
    assert told == {True, False}


def test_printing_keeps_columns_source_folds_and_boxes(browser, page, tmp_path):
    if not shutil.which("pdftotext"):
        pytest.skip("poppler-utils is not installed")

    def printed(address):
        browser.open(page, address, scheme="dark").print_to(tmp_path / "a.pdf")
        return " ".join(run(["pdftotext", "-layout", tmp_path / "a.pdf", "-"]).stdout.split())

    assert printed("#r2/summary").count("of the wall time") > 6 and browser.texts("#evidence li") == []
    assert "addsd (%rdx,%rax,8), %xmm1" in printed("#r2/loop-0")
    assert "Module" in printed("#r2/call-tree")
    run(["pdftoppm", "-r", "30", "-singlefile", tmp_path / "a.pdf", tmp_path / "a"])
    pixels = (tmp_path / "a.ppm").read_bytes().split(b"255\n", 1)[1]
    assert sum(blue - red > 50 for red, blue in zip(pixels[::3], pixels[2::3])) > 1000


def test_what_an_import_lacks_is_left_out_with_its_reason(browser, tmp_path):
    store = analyze(tmp_path, one_view(tmp_path / "study"))
    browser.open(store.with_suffix(".html"))
    assert "call-tree" not in pages(store)
    for each in pages(store):
        browser.go(f"#r0/{each}")
        assert browser.value("[...document.querySelectorAll('svg')].every((svg) => svg.querySelector('g *'))")
        assert browser.value("""[...document.querySelectorAll("table")].every(({ rows, tBodies }) =>
            [...rows[0].cells].every((_, column) => [...tBodies[0].rows].some(
                (row) => /[^–]/.test(row.cells[column]?.textContent))))"""), each
    assert report_text(store).count("| Code: Call tree | call stacks |") == 1


def test_a_long_series_keeps_the_advised_run_and_all_changes(browser, series, tmp_path):
    browser.open(series.with_suffix(".html"))
    assert browser.address() == "#r13/summary" and len(browser.texts(".strips > a")) == 30
    browser.go("#r13/call-tree")
    assert browser.texts(".flame a")[0] == "main"
    browser.go("#r29/changes")
    browser.click(".count button")
    assert set(browser.texts("td.code")) >= {f"step_{number:03}" for number in range(44)}
    browser.go("#r2/call-tree")
    assert "headroom report STORE --run r2" in browser.texts(".notice")[0]
    headroom("report", series, "--run", "r2", "-o", tmp_path / "r2.html")
    browser.open(tmp_path / "r2.html").click(".views a", "Code")
    browser.click(".tabs a", "Call tree")
    assert browser.address() == "#r2/call-tree" and browser.texts(".flame a")[0] == "main"


@pytest.mark.parametrize("width", [400, 1280])
def test_every_page_fits_the_window(browser, store, series, width):
    for each in (store, series):
        browser.open(each.with_suffix(".html"), width=width)
        for name in [*pages(each), "function-0"]:
            browser.go(name)
            assert browser.value("""document.body.scrollWidth <= document.documentElement.clientWidth
                && texts(".views a").length > 4 && Boolean(one("select"))"""), name
            assert width == 400 or browser.value("""[...document.querySelectorAll(".grid")].every(
                (grid) => grid.scrollWidth <= grid.clientWidth)"""), name


def test_a_dark_window_gets_a_dark_page(browser, page):
    for scheme, is_dark in (("light", False), ("dark", True)):
        browser.open(page, scheme=scheme)
        paper, ink = (int(re.search(r"\d+", colour)[0]) for colour in browser.value(
            "['backgroundColor', 'color'].map((name) => getComputedStyle(document.body)[name])"))
        assert (ink - paper if is_dark else paper - ink) > 180


def test_the_keyboard_sorts_and_unfolds(browser, page):
    def tab_to(selector):
        for _ in range(60):
            browser.press("Tab")
            if browser.value(f"document.activeElement.matches({json.dumps(selector)})"):
                return
        pytest.fail(f"{selector} takes no focus")

    browser.open(page, "#r0/functions")
    tab_to("th button")
    browser.press("Enter")
    assert [name for name in browser.texts(FUNCTIONS) if name.isalpha()] == ["main", "nest", "setup", "triad"]
    browser.open(page, "#r0/callers")
    assert browser.texts(".tree td:first-child") == ["triad", "nest", "setup"]
    tab_to(".tree button")
    browser.press("ArrowRight")
    assert browser.texts(".tree td:first-child")[3:] == ["main", "nest", "setup"]
    browser.press("ArrowDown", "Enter")
    assert browser.texts(".tree td:first-child")[2:] == ["nest", "setup"]


def test_names_stay_text(browser, tmp_path):
    name = "</script><img src=x onerror=alert(1)>|*a*<!--"
    source = SOURCE.replace("inc %rax", f"inc %rax  # {name}")
    program = Program(tmp_path / "<i>&", "=1+<b id=bad>'\"", source)
    recording = Recording(program).sample(9, "in_triad", "after_triad").end(9)
    recording.features[8] = name
    function = name.replace("/", "\\")
    profile = write_cube(tmp_path / "a.cubex", {**UNEVEN, (0, 0): {f"main/{function}": 8}})
    store = analyze(tmp_path, f"{name}={recording.write(tmp_path / 'a.data')}", profile)
    browser.open(store.with_suffix(".html"))
    seen = ""
    for address in [f"#{run}/{each}" for run in ("r0", "r1") for each in [*pages(store), "function-0"]]:
        browser.go(address)
        seen += browser.value("document.querySelector('#bad, img') ? null : one('main').textContent")
    assert f"inc %rax  # {name}" in seen and function in seen
    browser.press("/", *"<img", "Enter")
    assert browser.texts(".place") == [f"Function{function}"]
    headroom("report", store, "-o", tmp_path / "a.md")
    assert not re.search(r"(?<![\\\n])[<>]", (tmp_path / "a.md").read_text())
    assert "'=1+" in headroom("show", store, "functions", "--format", "csv").stdout


def test_the_size_is_bounded(program, tmp_path):
    chance = random.Random(1)
    for rank in range(1100):
        recording = Recording(program, pid=1000 + rank)
        for time_ms in range(2, 98, 8):
            recording.sample(chance.randrange(1, 8), chance.choice(["in_triad", "in_inner", "libmpi.so.40"]),
                             time_ms=time_ms)
        recording.end(100).write(tmp_path / "wide" / f"rank{rank}.data")
    wide = analyze(tmp_path / "one", tmp_path / "wide")
    assert table(wide, "timeline")[0]["track"] == "ranks 0-1"
    assert analyze(tmp_path, *[wide] * 10).with_suffix(".html").stat().st_size < 3_000_000


def test_a_flame_graph_says_what_it_leaves_out(tmp_path):
    times = {f"main/step_{number}": 1 + number for number in range(1500)}
    store = analyze(tmp_path, write_cube(tmp_path / "a.cubex", {(0, 0): times}))
    assert "The graph has the 1200 largest of 1501 boxes." in report_text(store)


def test_traces_give_the_title(tmp_path):
    traces = [MpiTrace(1).call(0, "Barrier", 500, 1000).write(tmp_path / f"{name}.prv")
              for name in ("small", "medium", "large")]
    assert "<h1>small</h1>" in analyze(tmp_path, traces[0]).with_suffix(".html").read_text()
    assert "<h1>small to large</h1>" in analyze(tmp_path, *traces).with_suffix(".html").read_text()


def test_markdown_is_a_summary(store, series, tmp_path):
    for each in (series, store):
        headroom("report", each, "-o", tmp_path / "a.md")
        text = (tmp_path / "a.md").read_text()
        assert len(text.splitlines()) < 100
        assert table(each, "verdict")[0]["action"] in text
    assert re.findall(r"^## ([^:\n]+)", text, re.MULTILINE) == [
        "Runs", "Verdict", "The hottest functions", "What changed from r0 to r2", "Scalability"]
    assert "| r2 4x1 | 4 | 4 | 0.400 | 2.75× |" in text
