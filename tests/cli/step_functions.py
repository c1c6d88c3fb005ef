"""Timelines as step functions, for comparing views whose traces repeat values differently."""

import gzip


def read_text(path):
    data = path.read_bytes()
    return (gzip.decompress(data) if path.suffix == ".gz" else data).decode()


def steps(path):
    """The (begin, value) pairs of each row of a timeline from -tu, without empty or repeated steps."""
    rows = {}
    for line in read_text(path).splitlines():
        if not line or line.startswith("#"):
            continue
        row, begin, duration, value = line.split("\t")
        changes = rows.setdefault(row, [])
        if float(duration) > 0 and (not changes or changes[-1][1] != float(value)):
            changes.append((int(begin), float(value)))
    return rows


def value_at(changes, time):
    return next(value for begin, value in reversed(changes) if begin <= time)


def write_cfg(path, *types, label=None):
    """A cfg with a window for each event type, which shows its last value."""
    lines = ["#ParaverCFG", "ConfigFile.Version: 3.4", f"ConfigFile.NumWindows: {len(types)}"]
    for number, event_type in enumerate(types, 1):
        lines += [f"window_name {event_type}", "window_type single", f"window_id {number}",
                  "window_level thread", "window_open true",
                  "window_selected_functions { 2, { {thread, Last Evt Val}, {evt_type, =} } }",
                  f"window_filter_module evt_type 1 {event_type}"]
        if label:
            lines.append(f'window_filter_module evt_type_label 1 "{label}"')
    path.write_text("\n".join(lines) + "\n")
    return path


def steps_by_window(folder):
    """The timelines that `view --all` wrote, by the name of their window."""
    return {path.name.split(".")[2]: steps(path) for path in folder.iterdir()}
