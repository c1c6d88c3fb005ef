"""`headroom history` on plain tables."""

import random

import pytest
from harness import headroom, printed_table


def noisy(*levels):
    """(level, nights) pairs, with 1% of noise."""
    generator = random.Random(1)
    return [level * generator.gauss(1, 0.01) for level, nights in levels for _ in range(nights)]


def save(folder, **series):
    path = folder / "nights.csv"
    rows = [f"{name},{value}\n" for name, values in series.items() for value in values]
    path.write_text("series,value\n" + "".join(rows))
    return path


def test_steps_in_both_directions_are_found_and_spikes_are_not(tmp_path):
    path = save(tmp_path, steps=noisy((100, 30), (120, 25), (90, 30)), constant=[5] * 40,
                spikes=noisy((100, 30), (300, 2), (100, 20), (150, 1), (100, 20)))
    changes = printed_table("history", path)
    assert [(change["series"], change["index"]) for change in changes] == [("steps", 30), ("steps", 55)]
    assert [change["change_pct"] for change in changes] == pytest.approx([20, -25], abs=1)


def test_a_failed_night_keeps_its_row(tmp_path):
    path = save(tmp_path, solve=["", *noisy((10, 15)), "NA", *noisy((13, 15))])
    assert [change["index"] for change in printed_table("history", path)] == [17]
    assert printed_table("history", path, "--verdicts")[16]["verdict"] == "unknown"


def test_the_replayed_gate_accepts_a_regression_after_five_rows(tmp_path):
    rows = printed_table("history", save(tmp_path, solve=noisy((10, 8), (12, 7))), "--verdicts")
    assert [row["verdict"] for row in rows] == (
        ["unknown"] * 5 + ["pass"] * 3 + ["suspect"] * 2 + ["regression"] * 3 + ["pass"] * 2)


def test_a_spreadsheet_export_gives_the_same_result(tmp_path):
    path = save(tmp_path, solve=noisy((10, 15), (13, 15)))
    expected = printed_table("history", path)
    text = path.read_text().replace(",", ";").replace(".", ",").replace("series;value", "Series;VALUE")
    path.write_text("\ufeffNights;\n;\n" + text, newline="\r\n")
    assert printed_table("history", path) == expected and len(expected) == 1


def test_rows_with_the_newest_first_are_refused(tmp_path):
    path = tmp_path / "nights.csv"
    path.write_text("date,value\n" + "".join(f"2026-03-{day:02},{day}\n" for day in range(20, 0, -1)))
    assert "line 2: date is '2026-03-20', the newest" in headroom("history", path, status=2).stderr


def test_series_that_cannot_be_judged_are_named(tmp_path):
    assert "'short' cannot show a level change" in headroom("history", save(tmp_path, short=[1, 2])).stderr
    assert "line 3: value is '0'" in headroom("history", save(tmp_path, zero=[1, 0]), status=2).stderr
