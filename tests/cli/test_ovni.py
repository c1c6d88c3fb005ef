"""`view` on raw ovni folders."""

import pytest
from harness import headroom
from ovni_files import Thread, event, ints, jumbo, mark, start, task_type, two_workers, write_trace
from step_functions import steps_by_window, write_cfg

MAIN, STENCIL = 1423278814, 1376254804
CPU0, CPU1, VIRTUAL = "1.1.1", "1.1.2", "1.1.3"


def view(trace, *types, rows="cpu", label=None, **options):
    """The timelines by event type, and what was printed."""
    folder = trace.parent / "views"
    for old in folder.glob("*"):
        old.unlink()
    cfg = write_cfg(trace.parent / "view.cfg", *types, label=label)
    result = headroom("view", "-tu", "--rows", rows, trace, cfg, "--all", folder, **options)
    timelines = steps_by_window(folder) if folder.exists() else {}
    return {int(name): rows for name, rows in timelines.items()}, result.stderr


@pytest.mark.parametrize("generation, types, worker", [
    (0, (1, 2), 18), (1, (MAIN, STENCIL), 20), (2, (MAIN, STENCIL), 25), (3, (MAIN, STENCIL), 32)])
def test_every_generation_gives_the_cpu_rows(generation, types, worker, tmp_path):
    views, messages = view(write_trace(tmp_path / "ovni", two_workers(), generation), 2, 3, 11, 12, 13)

    main, stencil = types
    assert views[2] == {CPU0: [(0, 11)], CPU1: [(0, 0), (50, 12), (450, 0)],
                        VIRTUAL: [(0, 0), (750, 12), (900, 0)]}
    assert views[3][CPU1] == [(0, 0), (50, 1), (450, 0)]
    assert views[11][CPU0] == [(0, 0), (100, main), (200, stencil), (500, main), (800, 0)]
    assert views[12][CPU0] == [(0, 0), (100, 1), (800, 0)]
    assert views[13][CPU1] == [(0, 0), (60, worker), (100, 6), (400, worker), (450, 0)]
    assert "warning" not in messages


def test_thread_rows_show_states_and_cpus(tmp_path):
    threads = two_workers()
    for thread in threads:
        thread.cpus = (9, 4)
    views, _ = view(write_trace(tmp_path / "ovni", threads), 4, 6, 13, rows="thread")

    assert views[4]["1.1.2"] == [(0, 0), (50, 1), (450, 4), (460, 2), (750, 1), (900, 3)]
    assert views[6]["1.1.2"] == [(0, 0), (50, 1), (700, 3), (900, 0)]
    assert views[13]["1.1.2"] == [(0, 0), (60, 32), (100, 6), (400, 32), (460, 0), (750, 32), (850, 0)]


@pytest.mark.parametrize("generation, label, value", [
    (3, "solver outer iteration", 1973223006), (1, "", 249678660), (3, "", 887262191)])
def test_a_task_type_is_ovnis_hash_of_its_label(generation, label, value, tmp_path):
    events = [start(0, 0), task_type(0, 3, label), ints(0, "VTc", 1, 3), ints(0, "VTx", 1), ints(9, "VTe", 1),
              event(9, "OHe")]
    views, _ = view(write_trace(tmp_path / "ovni", [Thread(1, events)], generation), 11)

    assert views[11][CPU0] == [(0, value)]


def test_a_task_may_be_paused_with_a_stale_body_number(tmp_path):
    threads = two_workers()
    threads[0].events[6] = ints(5200, "VTp", 7, 1)
    views, messages = view(write_trace(tmp_path / "ovni", threads), 10)

    assert views[10][CPU0] == [(0, 0), (100, 7), (200, 8), (500, 7), (800, 0)]
    assert "warning" not in messages


def test_a_cfg_from_before_the_renumbering_finds_its_type_by_label(tmp_path):
    trace = write_trace(tmp_path / "ovni", two_workers())
    views, _ = view(trace, 70, label="CPU: nOS-V TaskID of the RUNNING thread")

    assert views[70][CPU0] == [(0, 0), (100, 7), (200, 8), (500, 7), (800, 0)]


@pytest.mark.parametrize("generation, shown", [(0, 777), (3, 0)])
def test_a_crowded_virtual_cpu_shows_only_its_thread_count(generation, shown, tmp_path):
    threads = [Thread(1, [start(10, -1), event(50, "OHe")]), Thread(2, [start(20, -1), event(30, "OHe")])]
    views, _ = view(write_trace(tmp_path / "ovni", threads, generation), 2, 3)

    assert views[2][VIRTUAL] == [(0, 1), (10, shown), (20, 1)]
    assert views[3][VIRTUAL] == [(0, 1), (10, 2), (20, 1)]


def test_late_kernel_events_are_sorted_and_the_input_is_left_alone(tmp_path):
    events = [start(0, 0), event(40, "VSh"), event(70, "OU["), event(50, "KCO"), event(60, "KCI"),
              event(10, "KCO"), event(20, "KCI"), event(71, "OU]"), event(80, "VSf"), event(100, "OHe")]
    trace = write_trace(tmp_path / "ovni", [Thread(1, events)])
    views, _ = view(trace, 45, 13)

    assert views[45][CPU0] == [(0, 0), (10, 3), (20, 0), (50, 3), (60, 0)]
    assert views[13][CPU0] == [(0, 0), (40, 6), (80, 0)]
    assert next(trace.rglob("stream.obs")).read_bytes().endswith(b"".join(events))


def test_marks_and_the_other_models(tmp_path):
    events = [start(0, 0), mark(1, "OM[", 0, 5), mark(2, "OM[", 0, 6), mark(3, "OM]", 0, 6),
              mark(4, "OM=", 1, 9),
              event(10, "MAr"), event(11, "MAR"), event(12, "TTw"), event(13, "TTW"), event(14, "DT["),
              event(15, "DT]"), task_type(16, 1, "main", "6Yc"), ints(17, "6Tc", 3, 1), ints(18, "6Tx", 3),
              event(19, "6Bw"), event(20, "6BW"), ints(21, "6Te", 3), task_type(22, 1, "stencil", "POc"),
              ints(23, "PQx", 1), event(24, "PBb"), event(25, "PBB"), ints(26, "PQe", 1),
              jumbo(27, "Zzz", bytes(300_000)), event(30, "OHe")]
    trace = write_trace(tmp_path / "ovni", [Thread(1, events)])
    views, messages = view(trace, 100, 101, 25, 20, 30, 36, 37, 50, 51)

    assert {number: rows[CPU0][1:] for number, rows in views.items()} == {
        100: [(1, 5), (2, 6), (3, 5)], 101: [(4, 9)], 25: [(10, 27), (11, 0)], 20: [(12, 12), (13, 0)],
        30: [(14, 5), (15, 0)], 36: [(18, MAIN), (21, 0)], 37: [(18, 1), (19, 12), (20, 1), (21, 0)],
        50: [(24, 3), (25, 0)], 51: [(23, STENCIL), (26, 0)]}
    assert "unknown kind, such as Zzz" in messages


def three_nodes(folder):
    threads = [*two_workers(10**13, "b.0"), *two_workers(5000, "a.0"), *two_workers(9000, "c.0")]
    return write_trace(folder, threads)


def test_clock_offsets_align_the_looms_at_any_number_of_ranks(tmp_path):
    trace = three_nodes(tmp_path / "ovni")
    (trace / "clock-offsets.txt").write_text(
        f"rank hostname offset_median offset_mean offset_std\r\n0 a 0 0.0 0.0\r\n\r\n"
        f"1  b  {5020 - 10**13} 0.0 1.0\r\n2\tc\t-4010\t0.0\t1.0\r\n")
    views, messages = view(trace, 12, 13)

    assert [views[12][row][1] for row in ("1.1.1", "1.1.4", "1.1.7")] == [(110, 1), (130, 1), (100, 1)]
    assert "warning" not in messages
    assert view(trace, 12, 13, ranks=4)[0] == views


def test_nodes_whose_clocks_are_hours_apart_each_start_at_zero(tmp_path):
    views, messages = view(three_nodes(tmp_path / "ovni"), 12)

    assert [views[12][row][1] for row in ("1.1.1", "1.1.4", "1.1.7")] == [(100, 1)] * 3
    assert "run ovnisync" in messages


def test_a_killed_job_is_used_as_far_as_it_goes(tmp_path):
    threads = two_workers()
    threads[0].events[7:] = [threads[0].events[7], ints(5300, "VTc", 9, 2), event(5400, "VSh")[:7]]
    threads.append(Thread(13, []))
    for thread in threads:
        thread.metadata = {"finished": None, "loom_cpus": None, "require": None}
    views, messages = view(write_trace(tmp_path / "ovni", threads), 11, 2)

    assert views[11][CPU0] == [(0, 0), (100, MAIN), (200, STENCIL), (300, 0)]
    assert views[2][CPU1] == [(0, 0), (50, 12), (450, 0), (750, 12)]
    assert "not written to its end" in messages and "does not list all its CPUs" in messages


@pytest.mark.parametrize("tail", [bytes(64), event(5, "VSh") + event(9000, "OHe")])
def test_a_damaged_stream_is_used_up_to_the_damage(tail, tmp_path):
    threads = two_workers()
    threads[1].events[3:] = [event(5200, "VSf"), tail]
    views, messages = view(write_trace(tmp_path / "ovni", threads), 2)

    assert views[2][CPU1] == [(0, 0), (50, 12), (200, 0)]
    assert "thread.12/stream.obs, byte 72" in messages


def test_an_event_that_does_not_fit_is_named(tmp_path):
    events = [start(0, 0), event(10, "VSh"), event(20, "VMA"), event(30, "VSf"), event(40, "OHe")]
    views, messages = view(write_trace(tmp_path / "ovni", [Thread(1, events)]), 13)

    assert views[13][CPU0] == [(0, 0), (10, 6), (30, 0)]
    assert "the event VMA at clock 20 does not fit" in messages


@pytest.mark.parametrize("thread, message", [
    (Thread(1, [start(0, 0)], metadata={"require": {"nosv": "3.0.0"}}), "3.0.0 of the model nosv"),
    (Thread(1, [start(0, 0)], metadata={"pid": "seven"}), "its metadata is not as ovni writes it"),
    (Thread(1, []), "holds no event"),
])
def test_what_cannot_be_read_is_refused(thread, message, tmp_path):
    assert message in view(write_trace(tmp_path / "ovni", [thread]), 2, status=2)[1]
