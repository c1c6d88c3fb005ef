"""Writes Paraver traces of MPI programs as Extrae does, from times that a test gives or by simulation."""

import random
from collections import defaultdict

POINT_TO_POINT, COLLECTIVE, OTHER = 50000001, 50000002, 50000003
CALLS = {
    "Send": (POINT_TO_POINT, 1), "Recv": (POINT_TO_POINT, 2), "Isend": (POINT_TO_POINT, 3),
    "Irecv": (POINT_TO_POINT, 4), "Wait": (POINT_TO_POINT, 5), "Ssend": (POINT_TO_POINT, 34),
    "Sendrecv": (POINT_TO_POINT, 41), "Bcast": (COLLECTIVE, 7), "Barrier": (COLLECTIVE, 8),
    "Reduce": (COLLECTIVE, 9), "Allreduce": (COLLECTIVE, 10), "Iallreduce": (COLLECTIVE, 163),
    "Init": (OTHER, 31), "File_write": (50000005, 89),
}
IN_MPI_STATE = 13
EAGER_LIMIT = 32768


class MpiTrace:
    """Ranks and threads count from 0, and times are in microseconds."""

    def __init__(self, ranks, threads=1):
        self.ranks, self.threads = ranks, threads
        self.records = []
        self.now = defaultdict(int)

    def add(self, kind, rank, thread, time, *fields):
        self.records.append((time, ":".join(map(str, (kind, 0, 1, rank + 1, thread + 1, time, *fields)))))

    def compute(self, rank, until, thread=0, counters=None):
        """From the end of the thread's last state. `counters` are its instructions and cycles."""
        self.add(1, rank, thread, self.now[rank, thread], until, 1)
        if counters:
            self.add(2, rank, thread, until, 42000050, counters[0], 42000059, counters[1])
        self.now[rank, thread] = until
        return self

    def call(self, rank, name, entry, end, communicator=None, is_root=False, thread=0):
        """The thread computes until `entry`."""
        if entry > self.now[rank, thread]:
            self.compute(rank, entry, thread)
        kind, value = CALLS[name]
        details = [50100004, communicator] * (communicator is not None) + [50100003, 1] * is_root
        self.add(1, rank, thread, entry, end, IN_MPI_STATE)
        self.add(2, rank, thread, entry, kind, value, *details, 70000001, 3, 80000001, 3)
        self.add(2, rank, thread, end, kind, 0)
        self.now[rank, thread] = end
        return self

    def message(self, sender, sent, receiver, posted, received, size=8):
        self.add(3, sender, 0, sent, sent, 0, 1, receiver + 1, 1, posted, received, size, 0)
        return self

    @property
    def end(self):
        return max(self.now.values())

    def write(self, path):
        tasks = ",".join([f"{self.threads}:0"] * self.ranks)
        lines = [f"#Paraver (01/01/2024 at 00:00):{self.end}:0:1:{self.ranks}({tasks})"]
        lines += [line for _, line in sorted(self.records, key=lambda record: record[0])]
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("\n".join(lines) + "\n")
        labels = f"STATES\n0 Idle\n1 Running\n{IN_MPI_STATE} In MPI\n"
        for kind in sorted({kind for kind, _ in CALLS.values()}):
            values = "".join(f"{value} MPI_{name}\n" for name, (of, value) in CALLS.items() if of == kind)
            labels += f"\nEVENT_TYPE\n9 {kind} MPI\nVALUES\n0 Outside MPI\n{values}"
        labels += "\nEVENT_TYPE\n0 70000001 Caller\nVALUES\n3 exch..halo [exchange_halo]\n"
        labels += "\nEVENT_TYPE\n0 80000001 Caller line\nVALUES\n3 41 (halo.c, solver)\n"
        path.with_suffix(".pcf").write_text(labels)
        return path


def simulate(seed, ranks, steps, latency):
    """A random program, the same for any latency, of messages and of reductions on three communicators.

    Calls take no time of their own, so with no latency this is the run on an ideal network."""
    chance = random.Random(seed)
    trace = MpiTrace(ranks)
    groups = {1: range(ranks), 2: range(0, ranks, 2), 3: range(ranks // 2)}

    def after_work(rank):
        return trace.now[rank, 0] + chance.randrange(1, 100)

    for _ in range(steps):
        sender, receiver = chance.sample(range(ranks), 2)
        sent, posted = after_work(sender), after_work(receiver)
        size = chance.choice([8, EAGER_LIMIT - 1, EAGER_LIMIT])
        pattern = chance.choice(["reduction", "blocking", "blocking", "overlapped"])
        if pattern == "reduction":
            communicator = chance.choice(list(groups))
            entries = {rank: after_work(rank) for rank in groups[communicator]}
            for rank, entry in entries.items():
                trace.call(rank, "Allreduce", entry, max(entries.values()) + latency, communicator)
            continue
        if pattern == "blocking":
            received = max(sent, posted) + latency
            trace.call(sender, "Send", sent, received if size >= EAGER_LIMIT else sent + latency)
            trace.call(receiver, "Recv", posted, received)
        else:
            trace.call(sender, "Isend", sent, sent + latency)
            trace.call(receiver, "Irecv", posted, posted + latency)
            waiting = after_work(receiver)
            received = max(sent, waiting) + latency
            trace.call(receiver, "Wait", waiting, received)
        trace.message(sender, sent, receiver, posted, received, size)
    return trace
