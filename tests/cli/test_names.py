"""Names from users' files stay text in every output, and their environment stays out of it."""

import csv
import io
import json
import re
import shlex
from html.parser import HTMLParser
from xml.etree import ElementTree

import h5py
import pytest

from gpu_files import nsys_sqlite
from harness import HEADROOM, ROOT, headroom, run, table
from mpi_traces import simulate
from ovni_files import two_workers, write_trace
from perf_data import SOURCE, Program, Recording

# Something of each language, a terminal's escape, and a letter in Latin-1, which is no UTF-8.
NAME = "=f<bad a='1'>(\"x\" bad=\")&lt;]]>|*b*[l](u);`id`$(id),\\\x1b[31m\udce9 www.a.example ö"
START = "=f<bad a='1'>("


def write_bytes_of(path, text):
    path.write_bytes(text.encode(errors="surrogateescape"))


def named_profile(folder, elapsed_ms):
    """NAME is its function, binary, folder, source line, host and processor."""
    source = SOURCE.replace("inc %rax", "inc %rax  # HERE")
    program = Program(folder / "build", "solver", source)
    run(["objcopy", "--redefine-sym", f"triad={NAME[1:].replace('=', ':')}", program.path])
    write_bytes_of(folder / "build" / "solver.s", source.replace("HERE", NAME))
    program.path = program.path.rename(program.path.with_name(NAME))
    recording = Recording(program).sample(elapsed_ms, "in_triad", "after_triad").end(elapsed_ms)
    recording.features.update({3: NAME + str(elapsed_ms), 8: NAME})
    return recording.write(folder / NAME / "rank0.data").parent


def named_trace(path, label=NAME):
    simulate(1, ranks=2, steps=20, latency=5).write(path)
    write_bytes_of(path.with_suffix(".row"), f"LEVEL THREAD SIZE 2\n{label}\nsecond\n")
    labels = path.with_suffix(".pcf")
    write_bytes_of(labels, re.sub("Running|MPI_Send|exchange_halo", lambda _: label, labels.read_text()))
    return path


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    """A folder with every kind of output."""
    inputs, out = tmp_path_factory.mktemp("inputs"), tmp_path_factory.mktemp("out")
    old, new = (named_profile(inputs / str(elapsed_ms), elapsed_ms) for elapsed_ms in (100, 300))
    in_utf8 = NAME.replace("\udce9", "")
    others = [named_trace(inputs / "t.prv"), nsys_sqlite(inputs / "a.sqlite", [(1, 5, in_utf8)]),
              write_trace(inputs / "ovni", two_workers())]
    named_runs = [f"{NAME[1:]}={path}" for path in (old, new, *others)]
    commands = [
        ["analyze", old, "-o", "old.h5"], ["analyze", new, "-o", "new.h5"],
        ["analyze", *named_runs, "--failed", NAME, "-o", "all.h5"],
        ["report", "all.h5", "-o", "all.md"],
        ["export", "new.h5", "-o", "new.folded"], ["export", "new.h5", "-o", "new.json"],
        ["check", "old.h5", "--history", "nights"], ["check", "new.h5", "--history", "nights"],
        ["check", "new.h5", "--baseline", "old.h5", "--junit", "gate.xml", "--markdown", "gate.md"],
        ["history", "nights", "-o", "trends.html"], ["history", "nights", "-o", "trends.md"],
        ["show", "all.h5", "functions"], ["loops", inputs / "100" / "build" / NAME]]
    results = [headroom(*command, cwd=out, status=None) for command in commands]
    assert [result.stderr for result in results if result.returncode not in (0, 1, 3)] == []
    results.append(headroom("analyze", NAME[1:].replace("=", ":"), "-o", "none.h5", cwd=out, status=2))
    (out / "terminal.txt").write_text("".join(result.stdout + result.stderr for result in results))
    return out


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.names, self.text = set(), ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.names |= {tag, *(name for name, _ in attributes)}

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize("name", ["all.html", "new.html", "trends.html"])
def test_html_and_its_svg(out, name):
    source = (out / name).read_text()
    page = Page(source)
    assert "bad" not in page.names and all(re.fullmatch(r"[a-z1-4-]+", name) for name in page.names)
    assert START in page.text and "&lt;]]>" in page.text
    for drawing in re.findall(r"<svg.*?</svg>", source, re.DOTALL):
        ElementTree.fromstring(drawing)


@pytest.mark.parametrize("name", ["all.md", "gate.md", "trends.md"])
def test_markdown(out, name):
    text = (out / name).read_text()
    unescaped = re.sub(r"\\.|\*\*|^> ", "", text, flags=re.MULTILINE)
    assert r"f\<bad" in text and not re.search(r"[<>`*\[\]$&\x1b]|www\.", unescaped)
    for rows in re.findall(r"(?:^\|.*\n)+", unescaped, re.MULTILINE):
        assert len({row.count("|") for row in rows.splitlines()}) == 1


def test_junit(out):
    suite = ElementTree.parse(out / "gate.xml")
    assert {element.tag for element in suite.iter()} == {"testsuites", "testsuite", "testcase", "failure"}
    assert START in suite.find(".//failure").text


def test_exports(out):
    [line] = (out / "new.folded").read_text().splitlines()
    assert re.fullmatch(r"main;f<bad [^;\x1b]* ö 300000", line)
    events = json.loads((out / "new.json").read_text())["traceEvents"]
    assert NAME.replace("\udce9", "\ufffd") in [event["args"].get("module") for event in events]


def test_the_terminal(out):
    text = (out / "terminal.txt").read_text()
    assert START in text and "\x1b" not in text


def test_the_store_is_utf8_and_its_csv_has_no_formula(out):
    with h5py.File(out / "all.h5") as store:
        named = {name for name, group in store.items() for column in group.values()
                 if h5py.check_string_dtype(column.dtype) and "<bad" in "".join(column.asstr("utf-8")[:])}
        sizes = {name: len(next(iter(store[name].values()))) for name in named}
    assert named >= {"runs", "summary", "functions", "sources", "gpu_kernels", "mpi_calls", "diagnostics"}
    for name, size in sizes.items():
        rows = list(csv.reader(io.StringIO(headroom("show", out / "all.h5", name, "--format", "csv").stdout)))
        assert len(rows) == size + 1 and len({len(row) for row in rows}) == 1
        assert [cell for row in rows for cell in row if re.match(r"[=+@]|-\D", cell)] == []


@pytest.mark.parametrize("label", [NAME, "a\t=1+1", "a,=1+1", "a;@A1", '"=1+1"', "-1+1", "a\r=1+1"])
def test_labels_in_views(tmp_path, label):
    """The fields are separated by tabs, but a spreadsheet splits a *.csv at commas or semicolons."""
    cfg = ROOT / "configs" / "views" / "mpi_calls.cfg"
    headroom("view", named_trace(tmp_path / "t.prv", label), cfg, tmp_path / "a.csv")
    text = (tmp_path / "a.csv").read_text(errors="replace")
    assert len({line.count("\t") for line in text.splitlines() if line}) == 1
    for separator in "\t,;":
        cells = [cell for row in csv.reader(text.splitlines(), delimiter=separator) for cell in row]
        assert label[-2:] in text and not any(re.match("[-=+@]", cell) for cell in cells)


WORDS = ["$(touch bad)", "`touch bad`", "'; touch bad; '", '"; touch bad; "', "a\ntouch bad", "\\", "*", "~",
         ""]


def write_experiment(folder, **slurm):
    text = json.dumps(WORDS[0] + WORDS[2])
    (folder / "study.toml").write_text(f"""
        name = {text}
        command = ["sh", "-c", 'printf "%s\\0" "$@" "$V" >said', "sh"]
        launcher = []
        run = [{{ name = {text}, args = {json.dumps(WORDS)}, env = {{ V = {json.dumps("".join(WORDS))} }} }}]
        [slurm]
        """ + "\n".join(f"{key} = {json.dumps(value)}" for key, value in slurm.items()))


def test_batch_scripts(tmp_path):
    odd = "".join(WORDS[:4])
    write_experiment(tmp_path, account=odd, partition=odd, options=[f"--comment={odd}"], modules=[odd])
    headroom("submit", "study.toml", "-o", odd, "--dry-run", cwd=tmp_path)
    [recording] = (tmp_path / odd / "jobs").glob("*touch*.sbatch")
    run(["bash", recording], cwd=tmp_path, env={"BASH_FUNC_module%%": "() { :; }"})
    assert (tmp_path / "said").read_text().split("\0") == [*WORDS, "".join(WORDS), ""]
    assert ["#SBATCH", f"--account={odd}"] in map(shlex.split, re.findall("#SBATCH.*", recording.read_text()))
    assert not list(tmp_path.rglob("bad"))


def test_the_commands_of_a_dry_run(tmp_path):
    write_experiment(tmp_path)
    script = headroom("run", "study.toml", "-o", "".join(WORDS[:4]), "--dry-run", cwd=tmp_path).stdout
    run(["bash", "-e", "-c", script], cwd=tmp_path)
    assert (tmp_path / "said").read_text().split("\0")[:4] == WORDS[:4]
    assert not list(tmp_path.rglob("bad"))


@pytest.mark.parametrize("folder, slurm", [(WORDS[4], {}), ("out", {"account": WORDS[4]}),
                                           ("out", {"options": ["--comment=" + WORDS[4]]})])
def test_a_line_break_cannot_end_a_directive(tmp_path, folder, slurm):
    write_experiment(tmp_path, **slurm)
    result = headroom("submit", "study.toml", "-o", folder, "--dry-run", cwd=tmp_path, status=2)
    assert re.search("control characters|long options", result.stderr)
    assert not list(tmp_path.rglob("*.sbatch"))


def test_the_name_of_a_variable_is_no_command(tmp_path):
    (tmp_path / "study.toml").write_text('command = "true"\nenv = { "A;touch bad;B" = 1 }\n[[run]]\n')
    assert "A;touch bad;B" in headroom("submit", "study.toml", "-o", "out", "--dry-run", cwd=tmp_path,
                                       status=2).stderr


def texts_in(path):
    """A store compresses its columns, so its bytes would not show them."""
    if path.suffix != ".h5":
        return path.read_text(errors="replace")
    with h5py.File(path) as store:
        return str([column[:].tolist() for group in store.values() for column in group.values()])


def test_only_the_listed_variables_are_kept(tmp_path):
    page = (ROOT / "docs" / "recording.md").read_text()
    sentence = re.search(r"Of the environment it\s+keeps only (.*?)\n\n", page, re.DOTALL)[1]
    listed = re.findall(r"`(\w+)`", sentence)
    environment = {**dict.fromkeys(listed, "1"), "API_TOKEN": "canary", "OMP_TOKEN": "canary",
                   "SLURM_JWT": "canary", "OMPI_MCA_orte_precondition_transports": "canary"}
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "study.toml").write_text(f"""
        command = ["{HEADROOM.with_name("headroom-demo")}", "300", "4"]
        run = [{{ env = {{ LICENCE = "canary" }} }}]""")
    for command in (["run", "in/study.toml", "-o", "study"],
                    ["record", "-o", "run", "--sampler", "timers", "--", "sh", "-c", "true"],
                    ["analyze", "run", "study/results.h5", "-o", "all.h5"],
                    ["report", "all.h5", "-o", "all.md"], ["export", "study/results.h5", "-o", "all.json"],
                    ["check", "all.h5", "--history", "nights", "--junit", "a.xml", "--markdown", "a.md"],
                    ["history", "nights", "-o", "trends.html"]):
        headroom(*command, cwd=tmp_path, env=environment, status=3 if command[0] == "check" else 0)
    # The experiment's own variables are in its settings, and a stack's samples can hold any.
    files = [path for path in tmp_path.rglob("*")
             if path.is_file() and path.suffix not in (".toml", ".settings", ".data")]
    assert [path.name for path in files if "canary" in texts_in(path)] == []
    [kept] = [row["value"] for row in table(tmp_path / "all.h5", "summary", "--run", "r0")
              if row["key"] == "environment"]
    assert kept.split() == [f"{name}=1" for name in listed]
