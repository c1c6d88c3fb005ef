"""`view` on traces as users have them: compressed, cut off, damaged, from other systems."""

import gzip
import signal
import subprocess
import time

import pytest
from harness import HEADROOM, headroom
from paraver_files import event_window, histogram, random_trace, window, write_cfg, write_trace


@pytest.fixture
def text(tmp_path):
    return random_trace(tmp_path / "random.prv", seed=1).read_bytes()


def views_of(data, folder, name="t.prv", **how):
    """What states, events and messages give in a trace of these bytes, and the messages on standard error."""
    (folder / name).write_bytes(data)
    cfg = write_cfg(folder / "v.cfg", window(open="true"), event_window(10, open="true"),
                    window({"thread": "Comm Size"}, open="true"), histogram(2))
    result = headroom("view", folder / name, cfg, "--all", folder / "views", **how)
    return {path.name: path.read_bytes() for path in folder.glob("views/*")}, result.stderr


@pytest.mark.parametrize("change", [
    lambda text: text.replace(b"\n", b"\r\n"),
    lambda text: b"\xef\xbb\xbf" + text,
    lambda text: text.replace(b"\n", b"\n\n# a comment\n"),
    lambda text: text.replace(b"\n", b" \n"),
    lambda text: text.replace(b"2:2):1(", b"2:2),0:1(", 1),
], ids=["crlf", "byte order mark", "empty lines", "trailing blanks", "communicator counts"])
def test_harmless_differences_change_nothing(change, text, tmp_path):
    views, messages = views_of(change(text), tmp_path)

    assert views == views_of(text, tmp_path)[0]
    assert "warning" not in messages


def test_ranks_that_take_over_each_others_bytes_keep_the_files_order(text, tmp_path):
    """The first rank's lines are slow to read and the last one's are comments, so work must change hands."""
    header, *records = text.splitlines(keepends=True)
    slow = b"".join(record + b"#\r\n" * (3_000_000 // len(records)) for record in records)
    data = header + slow + (b"#" * 9_999 + b"\n") * 1800

    assert views_of(data, tmp_path, ranks=3)[0] == views_of(text, tmp_path)[0]


@pytest.mark.parametrize("ranks", [1, 3])
def test_gzip_in_several_members_and_rounds(ranks, text, tmp_path):
    lines = text.splitlines(keepends=True)
    filler = b"# " + b"x" * 100_000 + b"\n"
    members = [gzip.compress(line + filler * (index % 2), 1) for index, line in enumerate(lines)]

    assert views_of(b"".join(members), tmp_path, "t.prv.gz", ranks=ranks)[0] == views_of(text, tmp_path)[0]


@pytest.mark.parametrize("ranks", [1, 2])
def test_records_need_not_be_in_the_order_of_time(ranks, text, tmp_path):
    header, *lines = text.splitlines(keepends=True)
    late_events = [line for line in lines if line.startswith(b"2:") and int(line.split(b":")[5]) >= 2000]
    others = [line for line in lines if line not in late_events]

    views = views_of(b"".join([header, *late_events, *others]), tmp_path, ranks=ranks)[0]

    assert views == views_of(text, tmp_path)[0]


@pytest.mark.parametrize("ranks, lost_bytes", [(1, 1), (1, 3), (3, 8)])
def test_a_trace_cut_mid_line_is_used_up_to_there(ranks, lost_bytes, text, tmp_path):
    line_start = text.index(b"\n2:", len(text) // 2) + 1
    cut = text.index(b"\n", line_start) + 1 - lost_bytes

    views, messages = views_of(text[:cut], tmp_path, ranks=ranks)

    assert messages.count("[trace_cut_off]") == 1
    assert views == views_of(text[:line_start], tmp_path)[0]


def test_the_last_line_of_a_whole_trace_needs_no_line_end(text, tmp_path):
    text += b"1:1:1:1:1:3990:4000:3"
    views, messages = views_of(text, tmp_path)

    assert "warning" not in messages
    assert views == views_of(text + b"\n", tmp_path)[0]


@pytest.mark.parametrize("ranks", [1, 2])
def test_gzip_cut_off_is_used_and_damaged_gzip_is_refused(ranks, text, tmp_path):
    packed = gzip.compress(text + b"#\n" * 200_000, 0)
    damaged = packed[:-8] + bytes(4) + packed[-4:]

    assert "gzip data is damaged" in views_of(damaged, tmp_path, "t.prv.gz", ranks=ranks, status=2)[1]
    views, messages = views_of(packed[:len(text) + 100], tmp_path, "t.prv.gz", ranks=ranks)
    assert "[trace_cut_off]" in messages
    assert views == views_of(text, tmp_path)[0]


@pytest.mark.parametrize("ranks", [1, 3])
def test_skipped_records_are_counted(ranks, text, tmp_path):
    lines = text.splitlines(keepends=True)
    bad = [b"1:1:1:1:1:5\n", b"2:1:1:1:1:5:10:1:10\n", b"2:1:1:1:1:5:10:x\n", b"\0" * 40_000 + b"\n",
           b"1:1:1:9:1:0:5:1\n", b"3:1:1:1:1:5:5:1:3:1:1:9:9:8:1\n", b"1:8:1:1:1:0:5:1\n"]
    for index, line in enumerate(bad):
        lines.insert(20 + 30 * index, line)

    views, messages = views_of(b"".join(lines), tmp_path, ranks=ranks)

    assert views == views_of(text, tmp_path)[0]
    assert "skipped 4 records (not a whole state, event or message)" in messages
    assert f"at byte {len(b''.join(lines[:20]))}, is '1:1:1:1:1:5'" in messages
    assert "skipped 2 records (of a thread that the header lacks)" in messages
    assert "skipped 1 record (on a CPU outside the task's node)" in messages


@pytest.mark.parametrize("data, message", [
    (b"", "expected a Paraver trace"),
    (b"#ParaverCFG\n", "expected a Paraver trace"),
    (b"#Paraver (1/1/24 at 00:00):100_ns:0:1:1(1:0)\n", "expected records after the header"),
    (b"#Paraver (1/1/24 at 00:00):100_ns:0:1:2(1:0", "line 1: expected a list of 2 tasks"),
    (b"#Paraver (1/1/24 at 00:00):100_ns:0:1:1(0:0)\n", "number of threads, at least 1"),
    (b"#Paraver (1/1/24 at 00:00):100_ns:0:1:1(4000000000:0)\n", "16777216 threads"),
])
def test_an_unusable_trace_is_refused(data, message, tmp_path):
    views, messages = views_of(data, tmp_path, status=2)

    assert message in messages
    assert not views


def test_labels_and_precision_come_from_side_files_with_crlf(tmp_path):
    trace = write_trace(tmp_path / "t.prv", 10, "0:1:1(1:0)", ["2:0:1:1:1:0:7:250", "1:0:1:1:1:0:10:1"])
    by_label = event_window(99, lines=['window_filter_module evt_type_label 1 "Power*"'])
    cfg = write_cfg(tmp_path / "v.cfg", window(), by_label, histogram(1, 2, Statistic="Average value"))
    cfg.write_bytes(cfg.read_bytes().replace(b"\n", b"\r\n"))
    (tmp_path / "t.pcf").write_bytes(
        b"STATES\r\n1\tRunning\r\n\r\nEVENT_TYPE\r\n0  7  Power (W)\r\nPRECISION 2\r\n")
    (tmp_path / "t.row").write_bytes(b"LEVEL THREAD SIZE 1\r\n main\r\n")

    headroom("view", trace, cfg, tmp_path / "out")

    assert (tmp_path / "out").read_bytes().startswith(b"\tRunning\t\n main\t2.50\t\n")


def test_slow_work_shows_progress(tmp_path):
    """The work is made slow by stopping the program for a while, once it has begun to write."""
    count = 1_000_000
    trace = write_trace(tmp_path / "t.prv", 10, f"0:1:1({count}:0)", ["1:0:1:1:1:0:10:1"])
    command = [HEADROOM, "view", trace, write_cfg(tmp_path / "v.cfg", window()), tmp_path / "out.csv"]

    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not any(path.stat().st_size for path in tmp_path.glob(".out.csv*")):
            time.sleep(0.001)
        process.send_signal(signal.SIGSTOP)
        time.sleep(2.1)
        written = sum(path.stat().st_size for path in tmp_path.glob("*out.csv*"))
        process.send_signal(signal.SIGCONT)
        messages = process.stderr.read()

    if written > 0.9 * (tmp_path / "out.csv").stat().st_size:
        pytest.skip("the program was done before it could be stopped")
    assert "window 1 (w): " in messages and "% after " in messages
