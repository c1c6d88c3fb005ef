"""VTune projects as experiments, run as an ordinary user."""

import os
import shutil
import signal
import subprocess
from pathlib import Path
from xml.sax.saxutils import escape

import pytest

import harness
from ordinary_user import AS_USER, side_file, wait_until
from workers import build_other_events

WORK = "i=0; while [ $((i += 1)) -lt 30000 ]; do :; done"
THRESHOLDS = ('<bag><minValueThresholds boolean:scaled="true">'
              + "".join(f'<double:minValueThreshold name="%{name}">{value}</double:minValueThreshold>'
                        for name, value in [("Poor", 1e-7), ("Ok", 0.25), ("Ideal", 0.5), ("Over", 2)])
              + "</minValueThresholds></bag>")


def project(folder, kind, values, context=None, connection="localhost"):
    place = connection.split(":")[0]
    values = {"result_directory.path": "/elsewhere/r@@@{at}", **values}
    leaves = "".join(f"<{name}>{escape(str(value))}</{name}>" for name, value in values.items())
    settings = "".join(f"<contextValue><id>{name}</id><value>{value}</value></contextValue>"
                       for name, value in (context or {}).items())
    path = folder / "app.vtuneproj"
    path.write_text(f"""<?xml version="1.0" encoding="UTF-8"?>
<root><connectionOption>{connection}</connectionOption>
 <All_Configurations-All_Platforms>
  <target_settings><selected_workload><{place}>{kind}</{place}></selected_workload>
   <workloads><{place}><unused><workload><attach.pid>1</attach.pid></workload></unused>
    <{kind}><workload>{leaves}<context>{settings}</context></workload></{kind}></{place}></workloads>
  </target_settings>
  <searchDirs><searchCategory><searchDirectory><name>{folder}</name></searchDirectory>
   <searchDirectory><name>/no/such/folder</name></searchDirectory></searchCategory></searchDirs>
 </All_Configurations-All_Platforms>
 <engine><knobs><utilizationThreshold>{escape(THRESHOLDS)}</utilizationThreshold></knobs></engine></root>""")
    return path


def launch(folder, script, **options):
    return project(folder, "launch", {"launch_app.app_to_launch": "/bin/sh",
                                      "launch_app.app_parameters": f"-c '{script}' sh \"two words\"",
                                      "launch_app.working_folder": folder}, **options)


def names(here):
    return [row["name"] for row in harness.table(here / "out" / "results.h5", "runs")]


def test_each_launch_is_a_new_result(home):
    here = home.new_folder()
    for word in ("first", "second"):
        file = launch(here, f'{WORK}; echo {word} "$1" $OMP_NUM_THREADS $OMP_PLACES >>seen')
        home.run(home.headroom, "run", file, "-o", here / "out", env={"OMP_NUM_THREADS": "3"})
    assert (here / "seen").read_text() == "first two words 3\nsecond two words 3\n"
    assert names(here) == ["r000hs", "r001hs"]


def test_a_failed_launch_keeps_its_number(home):
    here = home.new_folder()
    home.run(home.headroom, "run", launch(here, "exit 3"), "-o", here / "out", status=2)
    home.run(home.headroom, "run", launch(here, WORK), "-o", here / "out")
    assert names(here) == ["r000hs"]


@pytest.mark.parametrize("command", ["run", "submit"])
def test_a_dry_run_shows_the_commands_and_opens_no_connection(tmp_path, command):
    for program in ("ssh", "collector"):
        (tmp_path / program).write_text(f"#!/bin/sh\ntouch {tmp_path}/called\n")
        (tmp_path / program).chmod(0o755)
    file = launch(tmp_path, "touch called", connection="ssh:user@host.invalid",
                  context={"dataLimit": 500, "customCollector": "collector"})
    result = harness.headroom(command, file, "-o", tmp_path / "out", "--dry-run",
                              env={"PATH": f"{tmp_path}:{os.environ['PATH']}"})
    for part in (f"cd {tmp_path}\n", "runs/r000hs",
                 "--data-limit=500 -- /bin/sh -c 'touch called' sh 'two words'",
                 f"--search={tmp_path} --usage-thresholds=0.25,0.5,2 "):
        assert part in result.stdout
    for note in ("is not opened", "customCollector is not used", "/no/such/folder"):
        assert note in result.stderr
    assert not (tmp_path / "called").exists()
    assert (tmp_path / "out" / "jobs" / "r000hs.sbatch").exists() == (command == "submit")


def test_the_data_limit_stops_the_samples_and_not_the_program(home):
    here = home.new_folder()
    # Works until the file is full, and on. The registers of a hash function hardly compress.
    script = ("work() { head -c 50M /dev/zero | b2sum; }; "
              "while [ $(stat -c %s run/rank0.data) -lt 1000000 ]; do work; done; work; work; touch ended")
    frequency = min(10000, int(Path("/proc/sys/kernel/perf_event_max_sample_rate").read_text()))
    home.run(home.headroom, "record", "-o", "run", "--data-limit", 1, "--frequency", frequency,
             "--no-calibration", "--", "sh", "-c", script, cwd=here)
    assert (here / "ended").exists() and (here / "run" / "rank0.data").stat().st_size < 1.1e6
    store = harness.analyze(here, here / "run")
    assert "data_limit" in harness.diagnostics(store)
    assert not harness.table(harness.analyze(here, here / "run", here / "run"), "differences")
    assert harness.metrics(store)["elapsed_s"] is None


@pytest.fixture
def spinner(home):
    """A busy process with a name of its own."""
    program = Path(shutil.copy("/bin/sh", home.new_folder() / f"spin{os.getpid()}"))
    with subprocess.Popen([*AS_USER, program, "-c", "while :; do :; done"]) as process:
        wait_until(lambda: Path(f"/proc/{process.pid}/comm").read_text().strip() == program.name)
        process.name = program.name
        yield process
        process.kill()


def test_attach_by_name_for_a_duration(home, spinner):
    here = home.new_folder()
    file = project(here, "attach", {"attach.process_name": spinner.name})
    home.run(home.headroom, "run", file, "-o", here / "out", "--duration", 1)
    assert spinner.poll() is None
    assert spinner.name in {row["module"] for row in harness.table(here / "out" / "results.h5", "functions")}


def test_ctrl_c_ends_an_attached_recording_and_the_analysis_follows(home, spinner):
    here = home.new_folder()
    command = [*AS_USER, home.headroom, "run", project(here, "attach", {"attach.pid": spinner.pid}),
               "-o", here / "out"]
    log = here / "out" / "logs" / "r000hs.log"
    with subprocess.Popen(command, cwd=here, start_new_session=True,
                          preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as run:
        wait_until(lambda: log.exists() and "Ctrl-C" in log.read_text())
        os.killpg(run.pid, signal.SIGINT)
        assert run.wait(timeout=120) == 0
    assert names(here) == ["r000hs"]


def test_system_wide_has_no_stacks_or_registers(home, spinner):
    here = home.new_folder()
    # The kernel is asked for all processes, and shows only ours.
    harness.headroom("run", project(here, "system", {}), "-o", here / "out", "--duration", 1,
                     env={"LD_PRELOAD": str(build_other_events(here)), "ONLY_PROCESS": str(spinner.pid)})
    assert spinner.name in {row["module"] for row in harness.table(here / "out" / "results.h5", "functions")}
    dump = harness.run(["perf", "script", "-D", "-i", here / "out" / "runs" / "r000hs" / "rank0.data"]).stdout
    assert "PERF_RECORD_SAMPLE" in dump and "ABI 64-bit" not in dump and "ustack" not in dump
    assert side_file(here / "out" / "runs" / "r000hs")["exit_status"] == 0
    assert names(here) == ["r000hs"]


@pytest.mark.parametrize("kind, values, cause", [
    ("launch", {}, "names no application"),
    ("attach", {}, "names no process"),
    ("launch", {"launch_app.app_to_launch": "a", "launch_app.app_parameters": "<in"}, "no shell reads them"),
])
def test_a_project_that_cannot_run_says_why(tmp_path, kind, values, cause):
    file = project(tmp_path, kind, values)
    assert cause in harness.headroom("run", file, "-o", tmp_path / "out", status=2).stderr
