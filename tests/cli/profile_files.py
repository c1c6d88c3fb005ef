"""Writes one profile in the formats of Cube4, HPCToolkit and Caliper.

A profile is {(rank, thread): {"main/solve": own seconds}}. The thread "gpu" is a stream of a GPU.
"""

import gzip
import io
import struct
import tarfile
import zlib
from collections import defaultdict
from xml.sax.saxutils import escape

# Both ranks take 8 s. Rank 1 computes for 3 s more, and rank 0 waits for it.
UNEVEN = {
    (0, 0): {"main": 1, "main/solve": 2, "main/solve/dot": 0.5, "main/solve/MPI_Allreduce": 3.5,
             "main/halo/MPI_Recv": 0.5, "main/halo/dot": 0.5},
    (1, 0): {"main": 1, "main/solve": 5, "main/solve/dot": 0.5, "main/solve/MPI_Allreduce": 0.5,
             "main/halo/MPI_Recv": 0.5, "main/halo/dot": 0.5}}
PARALLEL = "main/!$omp parallel @a.c:5"
LOOP = PARALLEL + "/!$omp for @a.c:6"
BARRIER = PARALLEL + "/!$omp implicit barrier @a.c:9"
HYBRID = {
    (0, 0): {"main": 2, LOOP: 4, BARRIER: 1, "main/MPI_Allreduce": 3}, (0, 1): {LOOP: 2, BARRIER: 3},
    (1, 0): {"main": 2, LOOP: 6, BARRIER: 1, "main/MPI_Allreduce": 1}, (1, 1): {LOOP: 6, BARRIER: 1}}
SCALASCA = {
    "visits": {thread: dict.fromkeys([*times, PARALLEL], 10) for thread, times in HYBRID.items()},
    "bytes_cout": {(rank, 0): {"main/MPI_Allreduce": 80} for rank in (0, 1)},
    "mpi_latesender": {}, "mpi_wait_nxn": {(0, 0): {"main/MPI_Allreduce": 2}},
    "delay_n2n": {(1, 0): {LOOP: 1.5}}, "delay_n2n_longterm": {(1, 0): {LOOP: 0.5}},
    "critical_path": {(1, 0): {"main": 2, LOOP: 6}}}
# "name [module]" is in a library, "+name" is inlined and "?module" has no name. "a.c:7" is a line, and
# "for a.c:7" is a loop.
IN_MPI = "main/a.c:20/PMPI_Allreduce [libmpi.so.40]/poll_cq [libplugin.so]"
SAMPLED = {
    (0, 0): {"main/for a.c:11/a.c:12": 2, "main/for a.c:11/a.c:13/+dot/a.c:3": 1, IN_MPI: 4,
             "main/a.c:30/?libm.so.6": 1},
    (0, 1): {"progress [libmpi.so.40]": 0.5},
    (1, 0): {"main/for a.c:11/a.c:12": 5, "main/for a.c:11/a.c:13/+dot/a.c:3": 1, IN_MPI: 1,
             "main/a.c:30/?libm.so.6": 1}}


class Tree:
    """The paths of some profiles as tuples, in the order in which they first appear."""

    def __init__(self, *profiles):
        self.children = defaultdict(list)
        known = set()
        for path in (path for profile in profiles for values in profile.values() for path in values):
            names = tuple(path.split("/"))
            for depth in range(len(names)):
                if names[:depth + 1] not in known:
                    known.add(names[:depth + 1])
                    self.children[names[:depth]].append(names[:depth + 1])

    def below(self, path=()):
        """In pre-order."""
        pending = self.children[path][::-1]
        while pending:
            yield pending[-1]
            pending += self.children[pending.pop()][::-1]


def by_path(values, is_inclusive):
    sums = defaultdict(float)
    for path, value in values.items():
        names = tuple(path.split("/"))
        for depth in range(0 if is_inclusive else len(names), len(names) + 1):
            sums[names[:depth]] += value
    return sums


def cube_region(number, name):
    paradigm, role = "compiler", "function"
    if name.startswith("MPI_"):
        paradigm = "mpi"
    elif name.startswith("!$omp"):
        paradigm, role = "openmp", name[6:].split(" @")[0]
    elif name in ("TASKS", "KERNELS"):
        paradigm, role = "openmp", "artificial"
    return (f'<region id="{number}" mod="{"MPI" if paradigm == "mpi" else "/src/a.c"}" begin="5" end="9">'
            f"<name>{escape(name)}</name><paradigm>{paradigm}</paradigm><role>{role}</role></region>\n")


def cube_anchor(tree, threads, metrics, thread_name):
    regions = {name: number for number, name in enumerate(dict.fromkeys(path[-1] for path in tree.below()))}
    text = '<?xml version="1.0"?>\n<cube version="4.4"><attr key="Creator" value="Score-P 8.4"/><metrics>\n'
    for number, (name, is_inclusive, is_count) in enumerate(metrics):
        text += (f'<metric id="{number}" type="{"INCLUSIVE" if is_inclusive else "EXCLUSIVE"}">'
                 f'<disp_name/><url/><descr/><uniq_name>{escape(name)}</uniq_name>'
                 f'<dtype>{"UINT64" if is_count else "DOUBLE"}</dtype>'
                 f'<uom>{"occ" if is_count else "sec"}</uom></metric>\n')
    text += "</metrics>\n<program>\n" + "".join(cube_region(number, name) for name, number in regions.items())
    depth = 0
    for number, path in enumerate(tree.below()):
        text += "</cnode>" * (depth + 1 - len(path))
        text += f'<cnode id="{number}" calleeId="{regions[path[-1]]}">\n'
        depth = len(path)
    text += "</cnode>" * depth + '</program>\n<system><systemtreenode Id="0"><name>node n1</name>\n'
    for number, (rank, thread) in enumerate(threads):
        kind = "accelerator stream" if thread == "gpu" else "thread"
        text += (f'<locationgroup Id="{number}"><rank>{rank}</rank><location Id="{number}">'
                 f'<name>{thread_name}</name><rank>{0 if thread == "gpu" else thread}</rank>'
                 f"<type>{kind}</type></location></locationgroup>\n")
    return (text + "</systemtreenode></system></cube>\n").encode(errors="surrogateescape")


def cube_members(times, others=None, order="<", is_packed=False, thread_name="thread"):
    """`others` has further metrics by name. As in Score-P, time and PAPI's counters are inclusive."""
    profiles = {"time": times, **(others or {})}
    tree = Tree(*profiles.values())
    metrics = [(name, name == "time" or name.startswith("PAPI"), name.startswith(("visits", "bytes", "PAPI")))
               for name in profiles]
    members = {}
    for number, (name, is_inclusive, is_count) in enumerate(metrics):
        if not profiles[name]:
            continue
        paths = list(tree.below())
        if is_inclusive:
            paths = [each for path in paths for each in [path] * (len(path) == 1) + tree.children[path]]
        columns = [by_path(profiles[name].get(thread, {}), is_inclusive) for thread in times]
        rows = {position: struct.pack(f"{order}{len(times)}{'Q' if is_count else 'd'}",
                                      *((int if is_count else float)(column[path]) for column in columns))
                for position, path in enumerate(paths) if any(column[path] for column in columns)}
        members[f"{number}.index"] = struct.pack(f"{order}11sIHBI{len(rows)}I", b"CUBEX.INDEX", 1, 0, 1,
                                                 len(rows), *rows)
        members[f"{number}.data"] = b"CUBEX.DATA" + b"".join(rows.values())
        if is_packed:
            table, streams = b"", b""
            for row in map(zlib.compress, rows.values()):
                table += struct.pack(f"{order}3Q", 0, len(streams), len(row))
                streams += row
            members[f"{number}.data"] = b"ZCUBEX.DATA" + struct.pack(f"{order}Q", len(rows)) + table + streams
    anchor = cube_anchor(tree, times, metrics, thread_name)
    return {**members, "anchor.xml": gzip.compress(anchor, mtime=0) if is_packed else anchor}


def write_tar(path, members, has_wrong_checksums=False):
    content = io.BytesIO()
    for name, data in members.items():
        entry = tarfile.TarInfo(name)
        entry.size = len(data)
        header = entry.tobuf(tarfile.USTAR_FORMAT)
        content.write(header[:148] + b"000001" + header[154:] if has_wrong_checksums else header)
        content.write(data + bytes(-len(data) % 512))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.getvalue() + bytes(1024))
    return path


def write_cube(path, *profiles, **form):
    return write_tar(path, cube_members(*profiles, **form))


class DbFile:
    def __init__(self, kind, sections):
        self.data = bytearray(b"HPCTOOLKIT" + kind + b"\4\0" + bytes(16 * sections))

    def add(self, data):
        self.data += bytes(-len(self.data) % 8) + data
        return len(self.data) - len(data)

    def pack(self, layout, *values):
        return self.add(struct.pack("<" + layout, *values))

    def text(self, text):
        return self.add(text.encode(errors="surrogateescape") + b"\0")

    def section(self, index, layout, *values):
        struct.pack_into("<QQ", self.data, 16 + 16 * index, struct.calcsize(layout),
                         self.pack(layout, *values))

    def write(self, path, end_mark):
        path.write_bytes(self.data + end_mark)


def module_of(name):
    if name.startswith("?"):
        return "/lib/" + name[1:]
    return "/lib/" + name[name.rindex("[") + 1:-1] if name.endswith("]") else "/bin/app"


def database_contexts(meta, names):
    """Writes the modules, files and functions, and gives each name its flags, relation, type and words."""
    def array(section, entries, stride):
        start = meta.add(b"".join(entries.values()))
        meta.section(section, "QIH", start, len(entries), stride)
        return {key: start + stride * index for index, key in enumerate(entries)}

    modules = array(5, {path: struct.pack("<QQ", 0, meta.text(path)) for path in map(module_of, names)}, 16)
    file, = array(6, {"": struct.pack("<QQ", 0, meta.text("/src/a.c"))}, 16).values()
    contexts = {}
    functions = {}
    for name in names:
        if name.startswith("?"):
            contexts[name] = 4, 1, 3, [modules[module_of(name)], 0x40]
        elif name.removeprefix("for ").startswith("a.c:"):
            contexts[name] = 2, 0, 1 if name.startswith("for ") else 2, [file, int(name.split(":")[1])]
        else:
            functions[name] = struct.pack("<4QII", meta.text(name.removeprefix("+")),
                                          modules[module_of(name)], 0,
                                          0 if name.endswith("]") else file, 1, 0)
    for name, function in array(7, functions, 40).items():
        contexts[name] = 1, 2 if name.startswith("+") else 1, 0, [function]
    return contexts


def write_meta(path, tree, ids, metrics):
    meta = DbFile(b"meta", 8)
    meta.section(0, "QQ", meta.text("app"), meta.text(""))
    meta.section(1, "QB", meta.pack("3Q", *map(meta.text, ["RANK", "THREAD", "GPUSTREAM"])), 3)
    scopes = meta.pack("QB7xQB7x", meta.text("point"), 1, meta.text("execution"), 2)
    entries = [struct.pack("<QQQH6x", meta.text(name),
                           meta.pack("QH6xQH6x", scopes, 2 * number, scopes + 16, 2 * number + 1), 0, 2)
               for number, name in enumerate(metrics)]
    meta.section(2, "QIBBBxQHB", meta.add(b"".join(entries)), len(metrics), 32, 16, 24, scopes, 2, 16)
    contexts = database_contexts(meta, dict.fromkeys(names[-1] for names in tree.below()))
    arrays = {}
    for parent in reversed([(), *tree.below()]):
        array = b""
        for child in tree.children[parent]:
            flags, relation, kind, words = contexts[child[-1]]
            array += struct.pack(f"<QQIBBBB8x{len(words)}Q", *arrays[child], ids[child], flags, relation,
                                 kind, len(words), *words)
        arrays[parent] = (len(array), meta.add(array) if array else 0)
    meta.section(3, "QHB", meta.pack("QQIH2xQ", *arrays[()], ids[()], 1, meta.text("main thread")), 1, 32)
    meta.write(path, b"_meta.db")


def write_database(folder, times, clock="CPUTIME (sec)", elapsed_s=None, metrics=None):
    """A rank may be None."""
    folder.mkdir(parents=True, exist_ok=True)
    profiles = {clock: times, **(metrics or {})}
    tree = Tree(*profiles.values())
    ids = {path: number for number, path in enumerate([(), *tree.below()], 1)}
    write_meta(folder / "meta.db", tree, ids, profiles)
    file = DbFile(b"prof", 2)
    entries = [struct.pack("<40xI4x", 1)]
    for rank, thread in dict.fromkeys(thread for profile in profiles.values() for thread in profile):
        of_context = defaultdict(list)
        for number, profile in enumerate(profiles.values()):
            for path, value in by_path(profile.get((rank, thread), {}), True).items():
                for context in [ids[path]] + [0] * (path == ()):
                    of_context[context].append(struct.pack("<Hd", 2 * number + 1, value))
        values, starts = [], []
        for context in sorted(of_context):
            starts.append(struct.pack("<IQ", context, len(values)))
            values += of_context[context]
        parts = [(0, rank)] * (rank is not None) + [(2, 0) if thread == "gpu" else (1, thread)]
        identifier = struct.pack("<H6x", len(parts))
        identifier += b"".join(struct.pack("<B3xI8x", *part) for part in parts)
        entries.append(struct.pack("<QQI4xQQ8x", len(values), file.add(b"".join(values)), len(starts),
                                   file.add(b"".join(starts)), file.add(identifier)))
    file.section(0, "QIB", file.add(b"".join(entries)), len(entries), 48)
    file.write(folder / "profile.db", b"_prof.db")
    if elapsed_s:
        trace = DbFile(b"trce", 1)
        trace.section(0, "QIB3xQQ", 0, 0, 24, 10**18, 10**18 + round(elapsed_s * 1e9))
        trace.write(folder / "trace.db", b"trace.db")
    return folder


class CaliFile:
    def __init__(self, **about_run):
        self.lines = []
        self.nodes = {}
        self.about_run = {"cali.caliper.version": "2.12.0", **about_run}

    @staticmethod
    def escaped(value):
        return "".join({"\n": "\\n"}.get(letter, "\\" * (letter in "\\,=") + letter) for letter in str(value))

    def node(self, attribute, value, parent=None):
        if (attribute, value, parent) not in self.nodes:
            self.nodes[attribute, value, parent] = 12 + len(self.nodes)
            self.lines.append(f"__rec=node,id={11 + len(self.nodes)},attr={attribute},"
                              f"data={self.escaped(value)}" + f",parent={parent}" * (parent is not None))
        return self.nodes[attribute, value, parent]

    def attribute(self, name):
        is_nested = name in ("region", "mpi.function", "cupti.runtimeAPI")
        return self.node(8, name, self.node(10, 256 if is_nested else 1, 3))

    def record(self, path, values, context=None, kind="ctx"):
        """`context` has further attributes for its node."""
        node = None
        for name in path:
            attribute = {"MPI_": "mpi.function", "cuda": "cupti.runtimeAPI"}.get(name[:4], "region")
            node = self.node(self.attribute(attribute), name, node)
        for name, value in (context or {}).items():
            node = self.node(self.attribute(name), value, node)
        fields = {"ref": [node] * (node is not None), "attr": list(map(self.attribute, values)),
                  "data": values.values()}
        self.lines.append(",".join([f"__rec={kind}", *("=".join([key, *map(self.escaped, field)])
                                                       for key, field in fields.items() if field)]))
        return self

    def write(self, path):
        self.record((), {}, self.about_run, "globals")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("\n".join(self.lines) + "\n", errors="surrogateescape")
        return path


def write_cali(path, times, **about_run):
    """With own times by rank."""
    file = CaliFile(**{"mpi.world.size": len({rank for rank, _ in times}), **about_run})
    for (rank, thread), values in times.items():
        for names, seconds in by_path(values, False).items():
            file.record(names, {"mpi.rank": rank, "omp.thread.id": thread,
                                "sum#time.duration.ns": round(1e9 * seconds)})
    return file.write(path)


def write_spot(path, times, **about_run):
    """With inclusive times that are summed up over the ranks."""
    file = CaliFile(**{"mpi.world.size": len(times), **about_run})
    ranks = [by_path(values, True) for values in times.values()]
    for names in Tree(times).below():
        seconds = [rank[names] for rank in ranks if names in rank]
        statistics = {"min": min(seconds), "max": max(seconds), "avg": sum(seconds) / len(seconds),
                      "sum": sum(seconds)}
        file.record(names, {f"{name}#inclusive#sum#time.duration": f"{value:.6f}"
                            for name, value in statistics.items()},
                    {"spot.channel": "regionprofile"})
    file.record(["main"], {"sum#inclusive#sum#time.duration": 99}, {"spot.channel": "timeseries"})
    return file.write(path)


def caliper_gpu_file():
    launch = ["main", "cudaLaunchKernel"]
    return (CaliFile().record(["main"], {"sum#cupti.host.duration": 3e9, "sum#region.count": 1,
                                         "sum#papi.PAPI_TOT_INS": 600, "sum#papi.PAPI_TOT_CYC": 400})
            .record(launch, {"sum#cupti.host.duration": 1e9, "sum#region.count": 20})
            .record(launch, {"scale#cupti.activity.duration": 2.5},
                    {"cupti.activity.kind": "kernel", "cupti.kernel.name": "axpy<int, 2>"})
            .record(["main"], {"scale#cupti.activity.duration": 0.25}, {"cupti.activity.kind": "memcpy"}))
