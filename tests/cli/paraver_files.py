"""Writes Paraver traces and cfgs for tests: by hand, or at random from a seed."""

import random

STATE_FUNCTIONS = ["State As Is", "Useful", "State Sign", "Given State", "In State", "Not In State",
                   "State Record Dur."]
EVENT_FUNCTIONS = ["Last Evt Type", "Last Evt Val", "Last Evt Val w/o Bursts", "Next Evt Type",
                   "Next Evt Val", "Avg Next Evt Val", "Avg Last Evt Val", "Int. Between Evt",
                   "Given Evt Val", "In Evt Val", "Not In Evt Val", "In Evt Range", "Event Bytes",
                   "Event Sent Bytes"]
MESSAGE_FUNCTIONS = ["Last Tag", "Comm Size", "Last Send Size", "Last Send Dur.", "Comm Partner",
                     "Comm Recv. Partner", "Next Recv Dur.", "Number Of Sends", "Number Of Send Bytes",
                     "Number Of Receives", "Number Of Receive Bytes", "Send Messages in Transit",
                     "Send Bytes in Transit", "Send BandWidth", "Recv Messages in Transit",
                     "Recv Bytes in Transit", "Recv BandWidth", "Recv Negative Messages",
                     "Recv Negative Bytes"]
OBJECT_FUNCTIONS = ["Application ID", "TaskID", "Thread ID", "Node ID", "Cpu ID", "In Appl ID", "In Task ID",
                    "In Thread ID", "In Node ID", "In Cpu ID"]
COMPOSES = ["Sign", "1-Sign", "Abs", "Add", "Subs", "Prod", "Complement", "Div", "Inverse Div", "Mod",
            "Mod+1", "Floor", "Ceil", "Round", "Select Range", "Select Range [)", "Is In Range",
            "Is In Range [)", "Is Equal", "Is Equal (Sign)", "Stacked Val", "In Stacked Val",
            "Nesting level", "LRU Depth", "Enumerate", "Accumulate", "Delta", "Burst Time", "Begin Time",
            "End Time", "Divide by Burst Time", "Join Bursts", "sqrt (abs)"]
LEVEL_FUNCTIONS = ["Adding", "Average", "AddingSign", "Add Tasks", "Maximum", "Minimum", "Activity",
                   "In Activity", "Mode", "Thread i", "Changed value"]
OPERATIONS = ["add", "substract", "product", "divide", "maximum", "minimum", "different",
              "controlled: clear by", "controlled: enumerate", "controlled: add", "controlled: maximum",
              "controlled: average"]
STATISTICS = ["Time", "% Time", "% Time Not Zero", "% Window Time", "# Bursts", "% # Bursts",
              "Average Burst Time", "Stdev Burst Time", "Average value", "Average value != 0", "Integral",
              "Sum bursts", "Average per Burst", "# Bursts != 0", "Average per Burst != 0", "Maximum",
              "Minimum", "#Sends", "#Receives", "Bytes sent", "Bytes received", "Average bytes sent",
              "Maximum bytes received", "Minimum bytes sent"]
HIERARCHIES = [["thread", "task", "appl", "workload"], ["cpu", "node", "system"]]


def window(functions=None, composes=None, lines=(), **keys):
    """A window in nanoseconds. `keys` are its lines, without `window_`; `lines` are more."""
    keys = {"name": "w", "type": "composed" if "operation" in keys else "single", "units": "Nanoseconds",
            **keys}
    text = [f"window_{key} {value}" for key, value in keys.items()]
    for key, slots in (("selected", functions), ("compose", composes)):
        if slots:
            items = ", ".join(f"{{{slot}, {name}}}" for slot, name in slots.items())
            text.append(f"window_{key}_functions {{ {len(slots)}, {{ {items} }} }}")
    return "\n".join([*text, *lines])


def event_window(event_type, function="Last Evt Val", **keys):
    return window({"thread": function, "evt_type": "="}, filter_module=f"evt_type 1 {event_type}", **keys)


def histogram(control=1, data=None, lines=(), **keys):
    """`keys` are its lines, without `Analyzer2D.`."""
    keys = {"Name": "h", "ControlWindow": control, "DataWindow": data or control, "Statistic": "Time",
            "CalculateAll": True, "AnalysisLimits": "Alltrace", "HideCols": False, **keys}
    return "\n".join(["< NEW ANALYZER2D >", *(f"Analyzer2D.{key}: {value}" for key, value in keys.items()),
                      *lines])


def write_cfg(path, *views):
    windows = sum(view.startswith("window_") for view in views)
    path.write_text(f"#ParaverCFG\nConfigFile.Version: 3.4\nConfigFile.NumWindows: {windows}\n\n"
                    + "\n\n".join(views) + "\n")
    return path


def write_trace(path, end, objects, records):
    """`objects` is the header from the nodes on, such as "0:1:2(1:0,1:0)"."""
    path.write_text(f"#Paraver (01/01/2024 at 00:00):{end}_ns:{objects}\n"
                    + "".join(f"{record}\n" for record in records))
    return path


def random_trace(path, seed, shares_cpus=True, end=4000):
    """Seven threads of two applications on two nodes, with gaps, ties, and late and negative messages."""
    choose = random.Random(seed)
    threads = ["1:1:1", "1:1:2", "1:1:3", "1:2:1", "1:3:1", "1:3:2", "2:1:1"]

    def place(thread):
        cpu = choose.choice([1, 2, 3, 4] if thread < 4 else [5, 6, 7, 8]) if shares_cpus else thread + 1
        return f"{cpu}:{threads[thread]}"

    records = []
    for thread in range(len(threads)):
        time = choose.choice([0, 50])
        while time < end - 500:
            length, where = choose.choice([50, 100, 150, 400]), place(thread)
            records.append((time, f"1:{where}:{time}:{time + length}:{choose.choice([0, 1, 1, 1, 3, 5])}"))
            events = [f"{kind}:{choose.randint(-1, 4)}" for kind in (10, 20, 30) if choose.random() < 0.6]
            if events:
                records.append((time, f"2:{where}:{time}:{':'.join(events)}"))
            time += length + choose.choice([0, 0, 0, 50])
    for _ in range(end // 100):
        sent = choose.randrange(200, end - 400, 50)
        received = sent + choose.choice([-50, 50, 100, 200])
        records.append((sent, f"3:{place(choose.randrange(7))}:{sent}:{sent + choose.choice([0, 20])}:"
                              f"{place(choose.randrange(7))}:{received + choose.choice([-100, 0, 50])}:"
                              f"{received}:{choose.choice([8, 64, 1000])}:{choose.randint(1, 3)}"))
    records.sort(key=lambda record: record[0])
    return write_trace(path, end, "2(4,5):2:3(3:1,1:1,2:2):1(1:2)", [line for _, line in records])


def random_composes(choose, slots):
    composes = {slot: choose.choice(COMPOSES) for slot in slots if choose.random() < 0.2}
    lines = [f"window_semantic_module {slot} {name} {{ 1, {{ 1 {choose.randint(1, 3)} }} }}"
             for slot, name in composes.items() if name in ("Add", "Subs", "Prod", "Div", "Mod", "LRU Depth")]
    return composes, lines


def random_window(choose, levels, level, **keys):
    functions = {slot: choose.choice(LEVEL_FUNCTIONS) for slot in levels[1:]}
    composes, lines = random_composes(choose, [f"compose_{slot}" for slot in levels] + ["topcompose1"])
    if "operation" not in keys:
        kind = choose.choice([STATE_FUNCTIONS, EVENT_FUNCTIONS, MESSAGE_FUNCTIONS] * 3 + [OBJECT_FUNCTIONS])
        functions.update(thread=choose.choice(kind), evt_type=choose.choice(["All", "=", "!=", ">"]),
                         tag_msg=choose.choice(["All", "All", "="]), to_obj=choose.choice(["All", "All",
                                                                                           "!="]))
        lines += [f"window_filter_module {operands}" for operands in ("evt_type 1 20", "tag_msg 2 1 2",
                                                                      "to_obj 1 2")]
        logical, physical = choose.choice([("true", "false"), ("false", "true"), ("true", "true")])
        keys.update(logical_filtered=logical, physical_filtered=physical)
    if choose.random() < 0.15:
        keys.update(begin_time_relative=0.31, end_time_relative=0.83)
    return window(functions, composes, lines, **keys, level=levels[level])


def random_views(seed):
    """The windows, and perhaps a histogram, of one cfg; together, seeds use most of the language."""
    choose = random.Random(seed)
    levels = choose.choice([HIERARCHIES[0]] * 3 + [HIERARCHIES[1]])

    def level_from(finest):
        return finest if choose.random() < 0.6 else choose.randrange(finest, len(levels))

    control = level_from(0)
    views = [random_window(choose, levels, control)]
    if choose.random() < 0.4:
        other = level_from(0)
        views.append(random_window(choose, levels, other))
        control = level_from(min(control, other))
        views.append(random_window(choose, levels, control, operation=choose.choice(OPERATIONS),
                                   factors=choose.choice(["1 1", "2 0.5"]), identifiers="1 2",
                                   shifts=choose.choice(["0 0"] * 5 + ["1 -1"])))
    if choose.random() < 0.5:
        return views
    position = len(views)
    views += [random_window(choose, levels, level_from(control)) for _ in ("data", "planes")]
    keys = {"Statistic": choose.choice(STATISTICS), "HideCols": choose.random() < 0.5,
            "HorizVert": choose.choice(["Horizontal", "Vertical"]),
            "AnalysisLimits": choose.choice(["Alltrace", "Allwindow"])}
    if choose.random() < 0.5:
        keys.update(ComputeYScale=False, Minimum=0, Maximum=8, Delta=choose.choice([1, 2.5]))
    if choose.random() < 0.25:
        keys.update({"3D_ControlWindow": position + 2, "HideCols": True})
    return [*views, histogram(position, position + choose.randrange(2), **keys)]
