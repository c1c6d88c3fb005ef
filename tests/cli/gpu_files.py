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
