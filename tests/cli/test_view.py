"""`view`: its arguments and files, what a cfg means, and bad cfgs."""

import pytest
from harness import assert_golden, headroom
from paraver_files import event_window, histogram, random_trace, random_views, window, write_cfg, write_trace

FIXED_BINS = {"ComputeYScale": False, "Minimum": 0, "Maximum": 3, "Delta": 1}


@pytest.fixture
def trace(tmp_path):
    """Task 1 has two threads and task 2 one. Event 10 opens and closes regions."""
    (tmp_path / "t.pcf").write_text("STATES\n0 Idle\n1 Running\n3 Waiting\n\nEVENT_TYPE\n0 10 Region\n"
                                    "VALUES\n0 End\n1 setup [setup(int)]\n2 =solve\n\n"
                                    "EVENT_TYPE\n0 50 Cycles\n")
    (tmp_path / "t.row").write_text("LEVEL THREAD SIZE 3\nmain\nhelper\nother\n")
    return write_trace(tmp_path / "t.prv", 1000, "1(3):1:2(2:1,1:1)", [
        "1:1:1:1:1:0:600:1", "1:2:1:1:2:0:300:1", "1:3:1:2:1:0:400:3", "2:1:1:1:1:100:10:1",
        "3:1:1:1:1:200:200:3:1:2:1:0:400:64:1", "2:2:1:1:2:250:10:2", "1:3:1:2:1:400:1000:1",
        "2:1:1:1:1:500:10:0", "3:1:1:1:1:550:550:3:1:2:1:500:700:32:1", "1:1:1:1:1:600:1000:3"])


def view(trace, *views, options=(), **how):
    """The lines of the cfg's output, as lists of fields."""
    output = trace.parent / "out.csv"
    headroom("view", *options, trace, write_cfg(trace.parent / "v.cfg", *views), output, **how)
    return [line.rstrip("\t").split("\t") for line in output.read_text().splitlines()]


def refusal(trace, *views):
    result = headroom("view", trace, write_cfg(trace.parent / "v.cfg", *views), trace.parent / "out.csv",
                      status=2)
    assert not list(trace.parent.glob("*out.csv*"))
    return result.stderr


def derived(operation, first, second, **keys):
    return window(operation=operation, identifiers=f"{first} {second}", **keys)


def test_all_writes_every_open_window_and_histogram(trace, tmp_path):
    cfg = write_cfg(tmp_path / "v.cfg", window(name="State", open="true"), event_window(10, name="Hidden"),
                    window({"thread": "Useful"}, name="Busy / task", level="task", open="true"),
                    histogram(2, Name="Regions", **FIXED_BINS), histogram(1, Name="Bytes",
                                                                          Statistic="Bytes sent"),
                    histogram(1, Name="3D", HideCols=True, HorizVert="Vertical", **{"3D_ControlWindow": 2}))

    headroom("view", trace, cfg, "--all", tmp_path / "views")

    assert_golden("view_all.txt", "".join(
        f"== {path.name}\n{path.read_text()}" for path in sorted((tmp_path / "views").iterdir())))


def test_outputs_get_paramedirs_names(trace, tmp_path):
    (tmp_path / "out").mkdir()
    timeline, table = write_cfg(tmp_path / "a.cfg", window()), write_cfg(tmp_path / "b.cfg", window(),
                                                                         histogram())

    headroom("view", timeline, timeline, "c", table, table, "d", trace, cwd=tmp_path / "out")

    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["a.csv", "b", "c.csv", "d"]


def test_paramedirs_options(trace, tmp_path):
    three_d = [window(), event_window(10), histogram(**{"3D_ControlWindow": 2, "3D_FixedValue": 2})]
    assert view(trace, window(units="Microseconds"))[0] == ["1.1.1", "0.00", "0.60", "1.00"]
    assert view(trace, window(units="Microseconds"), options=["-tu"])[0] == ["1.1.1", "0", "600", "1.00"]
    assert view(trace, window(), histogram(), options=["-npr"])[1][1] == "600.0000000000"
    assert view(trace, window(), histogram(), options=["-e"])[0] == ["", "Running", "Waiting"]
    assert [line for line in view(trace, *three_d, options=["-p"]) if len(line) == 1][0] == ["'=solve"]

    headroom("view", "-m", trace, write_cfg(tmp_path / "m.cfg", window()), tmp_path / "rows", ranks=2)
    assert (tmp_path / "rows.csv_00003").read_text() == "0.00\t400.00\t3.00\n400.00\t600.00\t1.00\n"


def test_swapped_operands_are_reported(trace, tmp_path):
    useful = {"thread": "Useful"}
    cfg = write_cfg(tmp_path / "v.cfg", window(useful, level="task"), window(useful),
                    derived("substract", 1, 2))

    result = headroom("view", trace, cfg, tmp_path / "out.csv")

    assert "operands are swapped" in result.stderr
    assert (tmp_path / "out.csv").read_text().startswith("1.1.1\t0.00\t300.00\t-1.00\n")


def test_a_coarser_data_window_gives_the_containing_row(trace):
    lines = view(trace, window(), window({"thread": "Useful"}, level="task"),
                 histogram(1, 2, Statistic="Average value"))

    assert [line[:2] for line in lines[1:4]] == [["main", "1.50"], ["helper", "2.00"], ["other", "1.00"]]


def test_listed_objects_select_rows_with_fixed_bins(trace):
    lines = view(trace, window(), histogram(Objects="0,2", **FIXED_BINS))

    assert [line[:3] for line in lines[1:4]] == [["main", "0.00", "600.00"], ["other", "0.00", "600.00"],
                                                 [""]]


def test_each_plane_is_sorted_by_its_own_totals(trace):
    lines = view(trace, window(), event_window(10), histogram(
        HideCols=True, SortCols=True, SortCriteria="Total", **FIXED_BINS, **{"3D_ControlWindow": 2}))

    assert [line for line in lines if line[0] == "" and len(line) > 1] == [["", "Running"],
                                                                           ["", "Idle", "Running"]]


def test_equal_columns_are_sorted_as_in_paraver(trace):
    bins = {**FIXED_BINS, "Maximum": 4}
    lines = view(trace, window(), histogram(SortCols=True, SortCriteria="Total", **bins))

    assert lines[0] == ["", "Running", "Waiting", "Idle", "Unknown state 4", "Unknown state 2"]


def test_messages_fall_in_the_plane_of_their_time(trace):
    lines = view(trace, window(), event_window(10),
                 histogram(Statistic="Bytes sent", **{"3D_ControlWindow": 2}))

    assert lines[0] == ["setup "]
    assert lines[2] == ["main", "0.00", "0.00", "64.00"]


def test_bandwidth_does_not_overflow(trace):
    assert view(trace, window({"thread": "Send BandWidth"}, units="Seconds"))[1][3] == "320000000.00"


def test_events_keep_file_order_beside_a_state_of_no_length(tmp_path):
    trace = write_trace(tmp_path / "t.prv", 30, "0:1:1(1:0)", [
        "2:0:1:1:1:10:10:1:10:2", "1:0:1:1:1:10:10:5", "2:0:1:1:1:10:10:0", "1:0:1:1:1:10:30:1"])

    lines = view(trace, event_window(10, composes={"compose_thread": "Stacked Val"}))

    assert lines[-1] == ["1.1.1", "10.00", "20.00", "1.00"]


def test_states_out_of_time_order_stay_states(tmp_path):
    trace = write_trace(tmp_path / "t.prv", 30, "0:1:1(1:0)", ["1:0:1:1:1:10:30:3", "1:0:1:1:1:0:10:1"])

    assert view(trace, window()) == [["1.1.1", "0.00", "10.00", "1.00"], ["1.1.1", "10.00", "20.00", "3.00"]]


def test_a_cpu_is_idle_once_its_thread_has_moved(tmp_path):
    trace = write_trace(tmp_path / "t.prv", 30, "1(2):1:1(1:1)", ["1:1:1:1:1:0:10:1", "1:2:1:1:1:10:30:1"])

    assert [line[2:] for line in view(trace, window(level="cpu"))] == [
        ["10.00", "1.00"], ["20.00", "0.00"], ["10.00", "0.00"], ["20.00", "1.00"]]


def test_cells_are_sparse(tmp_path):
    trace = write_trace(tmp_path / "t.prv", 30, "0:1:1(1:0)",
                        ["2:0:1:1:1:0:10:5", "2:0:1:1:1:10:10:900000000000"])

    lines = view(trace, event_window(10), histogram(HideCols=True, **{"3D_ControlWindow": 1}))

    assert [line[0] for line in lines if line[0].startswith("value")] == ["value 5", "value 900,000,000,000"]


@pytest.mark.parametrize("ranks", [2, 9])
def test_random_views_are_the_same_at_any_rank_count(ranks, tmp_path):
    trace = random_trace(tmp_path / "t.prv", seed=ranks)
    cfgs = [write_cfg(tmp_path / f"{seed}.cfg", *random_views(seed)) for seed in range(300 // ranks)]

    written = {}
    for count in (1, ranks):
        headroom("view", trace, *cfgs, "--all", tmp_path / str(count), ranks=count)
        written[count] = {path.name: path.read_bytes() for path in (tmp_path / str(count)).iterdir()}

    assert len(written[1]) == len(cfgs)
    assert written[ranks] == written[1]


def test_more_than_65535_threads(tmp_path):
    count = 70_000
    trace = write_trace(tmp_path / "t.prv", count + 1, f"1({count}):1:{count}({','.join(['1:1'] * count)})",
                        [f"1:{task}:1:{task}:1:0:{task}:1" for task in range(1, count + 1)])

    assert view(trace, window(), histogram())[count] == ["THREAD 1.70000.1", "70000.00"]
    for level in ("appl", "node"):
        running = view(trace, window({"thread": "Useful"}, level=level), ranks=2)
        assert [line[3] for line in running] == [f"{count - time}.00" for time in range(count + 1)]


def test_missing_event_types_are_named(trace):
    assert "50 (Cycles)" in refusal(trace, event_window(50))
    assert "type 50 (Cycles), 60," in refusal(
        trace, event_window(50), event_window(60), derived("add", 1, 2), window(), derived("product", 3, 4))


def test_a_view_that_can_do_without_some_events_warns(trace, tmp_path):
    cfg = write_cfg(tmp_path / "v.cfg", window(), event_window(60), derived("add", 1, 2))

    assert "no events of type 60; they count as 0" in headroom("view", trace, cfg,
                                                               tmp_path / "out.csv").stderr


@pytest.mark.parametrize("ranks", [1, 3])
def test_one_bad_view_does_not_stop_the_others(ranks, trace, tmp_path):
    cfgs = [write_cfg(tmp_path / "a.cfg", event_window(60)), tmp_path / "absent.cfg",
            write_cfg(tmp_path / "b.cfg", window()), tmp_path / "t.pcf/in_a_file.csv",
            write_cfg(tmp_path / "c.cfg", window(), histogram(ComputeYScale=False, Delta=0)),
            write_cfg(tmp_path / "d.cfg", window())]

    result = headroom("view", trace, *cfgs, ranks=ranks, status=2, cwd=tmp_path)

    assert result.stderr.count("headroom: error") == 4
    assert [path.name for path in tmp_path.glob("*.csv")] == ["d.csv"]


@pytest.mark.parametrize("views, message", [
    ([window({"thread": "Event BandWidth"})], "window 1 (w): unknown thread function 'Event BandWidth'"),
    ([window(composes={"topcompose1": "Twice"})], "unknown compose function 'Twice'"),
    ([window({"evt_type": "~"})], "unknown filter function '~'"),
    ([window(), window(), derived("power", 1, 2)], "unknown operation 'power'"),
    ([window(), histogram(Statistic="Median")], "histogram 1 (h): unknown statistic 'Median'"),
    ([window(units="Years")], "line 7: window_units: expected one of Nanoseconds"),
    ([window(begin_time_relative="0,5")], "with a point for decimals, found '0,5'"),
    ([window(filter_module="evt_type 2 10")], "expected a number"),
    ([window(), derived("add", 1, 5)], "there is no window 5"),
    ([window(), derived("add", 1, 3), derived("add", 1, 2)], "cycle"),
    ([window(), *(derived("add", n, n) for n in range(1, 102))], "nested 100 deep at most"),
    ([window()] * 10_001, "10000 windows and histograms at most"),
    ([window(level="task"), window(), histogram(1, 2)], "its data window is at level thread"),
    ([window(), derived("add", 1, 1), histogram(1, 2)], "derived from another, window 1"),
    ([window(), window(level="cpu"), derived("add", 1, 2)], "neither holds the other"),
    ([window(), histogram(ComputeYScale=False, Maximum=1e9)], "passes the limit of 1000000 columns"),
    ([window(), histogram(ComputeYScale=False, Maximum=1e300)], "bins, the limit"),
    ([], "expected a Paraver cfg"),
])
def test_a_bad_cfg_is_refused_with_its_cause(views, message, trace):
    assert message in refusal(trace, *views)


def test_the_deepest_window_allowed_is_computed_once_a_level(trace):
    assert view(trace, window(), *(derived("add", n, n) for n in range(1, 101)))[0][3] == f"{2 ** 100}.00"


def test_inputs_and_other_outputs_are_never_overwritten(trace, tmp_path):
    cfg = write_cfg(tmp_path / "v.cfg", window(), histogram())
    labels = (tmp_path / "t.pcf").read_text()

    assert "is the input" in headroom("view", trace, cfg, tmp_path / "t.pcf", status=2).stderr
    assert "expected one trace" in headroom("view", trace, cfg, tmp_path / "u.prv", status=2).stderr
    assert "already" in headroom("view", trace, cfg, cfg, status=2, cwd=tmp_path).stderr
    assert (tmp_path / "t.pcf").read_text() == labels
