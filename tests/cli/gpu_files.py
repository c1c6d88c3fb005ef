"""Writes what Nsight Systems and rocprofv3 write. An operation is (begin_ms, end_ms, what, ...)."""

import csv
import sqlite3
from contextlib import closing

MS = 1_000_000
HOST_TO_DEVICE, DEVICE_TO_HOST = 1, 2


def nsys_sqlite(path, kernels=(), copies=(), graphs=(), start_unix_ns=None, gpu=0):
    """A process that sees one of the node's two GPUs, as its device 0."""
    pid = 1 << 48 | 77 << 24
    names = {name: number for number, name in enumerate({name for _, _, name in kernels})}
    tables = {
        "StringIds(id, value)": [(number, name) for name, number in names.items()],
        "TARGET_INFO_SESSION_START_TIME(utcEpochNs)": [(start_unix_ns,)],
        "TARGET_INFO_GPU(id, name, uuid)": [(0, "Test GPU", "aa"), (1, "Test GPU", "bb")],
        "TARGET_INFO_CUDA_DEVICE(gpuId, cudaId, pid)": [(gpu, 0, 77)],
        "CUPTI_ACTIVITY_KIND_KERNEL(start, end, deviceId, globalPid, demangledName)":
            [(begin * MS, end * MS, 0, pid, names[name]) for begin, end, name in kernels],
        "CUPTI_ACTIVITY_KIND_MEMCPY(start, end, deviceId, globalPid, copyKind, bytes)":
            [(begin * MS, end * MS, 0, pid, kind, size) for begin, end, kind, size in copies],
        "CUPTI_ACTIVITY_KIND_GRAPH_TRACE(start, end, deviceId, globalPid, graphId)":
            [(begin * MS, end * MS, 0, pid, graph) for begin, end, graph in graphs],
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as database, database:
        for table, rows in tables.items():
            if rows or table.startswith("StringIds"):
                database.execute(f"CREATE TABLE {table}")
                marks = ",".join("?" * (table.count(",") + 1))
                database.executemany(f"INSERT INTO {table.split('(')[0]} VALUES ({marks})", rows)
    return path


def write_csv(path, header, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, "w", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows([header, *rows])
    return path


def nsys_csv(path, kernels=(), copies=(), unit=("ns", MS), directions=("Host-to-Device", "Device-to-Host")):
    name, scale = unit
    rows = [(begin, end, 64, "", kernel) for begin, end, kernel in kernels]
    rows += [(begin, end, "", f"{size / 1e6:.3f}", f"[CUDA memcpy {directions[kind - 1]}]")
             for begin, end, kind, size in copies]
    return write_csv(
        path, [f"Start ({name})", f"Duration ({name})", "GrdX", "Bytes (MB)", "Device", "Strm", "Name"],
        [(begin * scale, (end - begin) * scale, grid, size, "Test GPU (0)", 7, what)
         for begin, end, grid, size, what in sorted(rows, key=lambda row: row[0])])


def rocprof_kernels(path, kernels, zero_ns=0):
    return write_csv(path, ["Kind", "Agent_Id", "Kernel_Name", "Start_Timestamp", "End_Timestamp"],
                     [("KERNEL_DISPATCH", "Agent 2", name, zero_ns + begin * MS, zero_ns + end * MS)
                      for begin, end, name in kernels])


def rocprof_copies(path, copies, zero_ns=0):
    ways = {HOST_TO_DEVICE: ("MEMORY_COPY_HOST_TO_DEVICE", "Agent 0", "Agent 2"),
            DEVICE_TO_HOST: ("MEMORY_COPY_DEVICE_TO_HOST", "Agent 2", "Agent 0")}
    return write_csv(
        path, ["Direction", "Source_Agent_Id", "Destination_Agent_Id", "Start_Timestamp", "End_Timestamp"],
        [(*ways[kind], zero_ns + begin * MS, zero_ns + end * MS) for begin, end, kind, _ in copies])


def rocpd(path, kernels=(), copies=(), zero_ns=0, host="node1", gpu=2, guid="0000-7a"):
    """Adds a process to the database. Its node has a CPU and two GPUs, which have one PCI id as `uuid`."""
    names = {name: number for number, name in enumerate(sorted({name for _, _, name in kernels}), 1)}
    ends = {HOST_TO_DEVICE: (0, gpu), DEVICE_TO_HOST: (gpu, 0)}
    tables = {
        "info_node(id, hostname, machine_id)": [(9, host, "same on all nodes")],
        "info_agent(id, nid, type, absolute_index, logical_index, uuid, product_name)":
            [(0, 9, "CPU", 0, 0, 0, "Test CPU"), *[(n, 9, "GPU", n, 1, 29711, "Test GPU") for n in (2, 3)]],
        "info_kernel_symbol(id, kernel_name, display_name)": [(names[k], "_Z1k.kd", k) for k in names],
        "string(id, string)": [(0, ""), (HOST_TO_DEVICE, "MEMORY_COPY_HOST_TO_DEVICE"),
                               (DEVICE_TO_HOST, "MEMORY_COPY_DEVICE_TO_HOST")],
        "kernel_dispatch(start, end, agent_id, kernel_id)":
            [(zero_ns + begin * MS, zero_ns + end * MS, gpu, names[name]) for begin, end, name in kernels],
        "memory_copy(start, end, name_id, src_agent_id, dst_agent_id, size)":
            [(zero_ns + begin * MS, zero_ns + end * MS, way, *ends[way], size)
             for begin, end, way, size in copies],
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("BEGIN")
        for table, rows in tables.items():
            view, columns = f"rocpd_{table}".split("(")
            name = f"{view}_{guid.replace('-', '_')}"
            database.execute(f"CREATE TABLE {name}(guid, {columns}")
            database.execute(f"CREATE VIEW IF NOT EXISTS {view} AS SELECT * FROM {name}")
            database.executemany(f"INSERT INTO {name} VALUES (?, ?{', ?' * columns.count(',')})",
                                 [(guid, *row) for row in rows])
    return path
