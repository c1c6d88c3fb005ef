"""Raw ovni folders against ovniemu's traces of them, and paramedir's views of those."""

import csv

import pytest
from harness import analyze, corpus, headroom, table
from step_functions import read_text, steps, steps_by_window, write_cfg

CORPUS = corpus("ovni")
with open(CORPUS / "cases.tsv") as file:
    CASES = [case for case in csv.DictReader(file, delimiter="\t") if "refused" not in case["expected"]]
TRACES = sorted({case["case"].split("/")[0] for case in CASES})
SEVEN_VIEWS = ["pid", "task-id", "task-type", "nrunning", "tid", "app-id", "subsystem"]
TRACES_WITH_TASKS = [case["case"].split("/")[0] for case in CASES if case["case"].endswith("/nrunning")]


@pytest.mark.parametrize("name", TRACES)
def test_raw_folders_give_paramedirs_views(name, tmp_path):
    for rows in ("cpu", "thread"):
        cases = [case for case in CASES if case["trace"] == f"traces/{name}/emu/{rows}.prv.gz"]
        outputs = [tmp_path / f"{rows}{number}.csv" for number in range(len(cases))]
        pairs = [word for case, output in zip(cases, outputs) for word in (CORPUS / case["cfg"], output)]
        if cases:
            headroom("view", "-tu", "--rows", rows, CORPUS / "traces" / name / "ovni", *pairs)
        for case, output in zip(cases, outputs):
            read = steps if case["kind"] == "timeline" else read_text
            assert read(output) == read(CORPUS / case["expected"]), case["case"]


@pytest.mark.parametrize("rows", ["cpu", "thread"])
@pytest.mark.parametrize("name", [name for name in TRACES if name != "v0-2app"])
def test_every_event_type_is_as_ovniemu_writes_it(name, rows, tmp_path):
    emulated = CORPUS / "traces" / name / "emu" / f"{rows}.prv.gz"
    records = [line.split(":") for line in read_text(emulated).splitlines()[1:]]
    cfg = write_cfg(tmp_path / "all.cfg", *sorted({int(record[6]) for record in records if record[7] != "0"}))

    headroom("view", "-tu", emulated, cfg, "--all", tmp_path / "emulated")
    headroom("view", "-tu", "--rows", rows, emulated.parents[1] / "ovni", cfg, "--all", tmp_path / "raw",
             ranks=2 if name.startswith("sim") else 1)

    assert steps_by_window(tmp_path / "raw") == steps_by_window(tmp_path / "emulated")


@pytest.mark.parametrize("form", ["ovni", "emu/cpu.prv.gz"])
@pytest.mark.parametrize("name", TRACES_WITH_TASKS)
def test_the_oldest_cfg_works_on_every_release(name, form, tmp_path):
    trace = CORPUS / "traces" / name
    headroom("view", "-tu", trace / form, CORPUS / "seed-cpu.cfg", "--all", tmp_path)

    assert [steps(path) for path in sorted(tmp_path.iterdir())] == [
        steps(next((trace / "views").glob(f"{view}.csv*"))) for view in SEVEN_VIEWS]


@pytest.mark.parametrize("name", ["nosv-kernel", "sim-3node", "v0-2app", "test-nanos6-task-types"])
def test_raw_and_emulated_traces_give_the_same_figures(name, tmp_path):
    store = analyze(tmp_path, CORPUS / "traces" / name / "ovni", CORPUS / "traces" / name / "emu/cpu.prv.gz")

    def rows(name, run):
        return [{**row, "run": None} for row in table(store, name, "--run", run)]

    # The oldest emulator does not label task types.
    for compared in ["cpus", "subsystems"] + ["task_types"] * (name != "v0-2app"):
        assert rows(compared, "r0") == rows(compared, "r1") != []
