"""Writes OTF2 traces as Score-P does, from times that a test gives."""

import random
from collections import defaultdict

import pytest

otf2 = pytest.importorskip("otf2")

OPERATIONS = {"Barrier": "BARRIER", "Allreduce": "ALLREDUCE", "Bcast": "BCAST", "Reduce": "REDUCE",
              "Alltoallv": "ALLTOALLV"}


class Otf2Trace:
    """Times are microseconds. Each rank runs in `main`, which ends with the last event of all."""

    def __init__(self, ranks):
        self.ranks = ranks
        self.now = [0] * ranks
        self.events = defaultdict(list)
        self.communicators = {"world": list(range(ranks))}

    def region(self, rank, name, end, at_enter=(), at_leave=()):
        """From the end of the rank's last region. An inner event is a writer's method and its arguments."""
        begin = self.now[rank]
        self.events[rank] += [(begin, "enter", name), *((begin, *event) for event in at_enter),
                              *((end, *event) for event in at_leave), (end, "leave", name)]
        self.now[rank] = end
        return self

    def work(self, rank, name, length):
        return self.region(rank, name, self.now[rank] + length)

    def send(self, rank, peer, end, name="Send", tag=0, size=8, communicator="world"):
        return self.region(rank, "MPI_" + name, end, at_enter=[("mpi_send", peer, communicator, tag, size)])

    def receive(self, rank, peer, end, tag=0, size=8, communicator="world"):
        return self.region(rank, "MPI_Recv", end, at_leave=[("mpi_recv", peer, communicator, tag, size)])

    def collective(self, name, ends, root=2**32 - 1, communicator="world"):
        """`ends` are those of the members, or one for all."""
        members = self.communicators[communicator]
        operation = getattr(otf2.CollectiveOp, OPERATIONS[name])
        for rank, end in zip(members, ends if isinstance(ends, list) else [ends] * len(members)):
            self.region(rank, "MPI_" + name, end, [("mpi_collective_begin",)],
                        [("mpi_collective_end", operation, communicator, root, 8, 8)])
        return self

    def write(self, folder, clock=lambda rank, time: time):
        """`clock` gives what a rank's clock shows at a time."""
        with otf2.writer.open(str(folder), timer_resolution=10**9) as trace:
            define = trace.definitions
            node = define.system_tree_node("node")
            locations = [define.location("Master thread", group=define.location_group(
                f"MPI Rank {rank}", system_tree_parent=node)) for rank in range(self.ranks)]
            define.group("", otf2.GroupType.COMM_LOCATIONS, otf2.Paradigm.MPI, members=locations)
            named = {name: define.comm(name, define.group(name, otf2.GroupType.COMM_GROUP, otf2.Paradigm.MPI,
                                                          members=[locations[rank] for rank in members]))
                     for name, members in self.communicators.items()}

            def defined(word):
                if isinstance(word, str) and word not in named:
                    paradigm = otf2.Paradigm.MPI if word.startswith("MPI_") else otf2.Paradigm.COMPILER
                    named[word] = define.region(word, paradigm=paradigm)
                return named[word] if isinstance(word, str) else word

            for rank, location in enumerate(locations):
                writer = trace.event_writer_from_location(location)
                for time, method, *words in [(0, "enter", "main"), *self.events[rank],
                                             (max(self.now), "leave", "main")]:
                    getattr(writer, method)(round(1000 * clock(rank, time)) + 10**12, *map(defined, words))
        return folder


def random_program(seed, ranks, steps, with_collectives=True):
    """Messages to the next rank and reductions, after uneven work. Each takes 2 microseconds to arrive."""
    chance = random.Random(seed)
    trace = Otf2Trace(ranks)
    for _ in range(steps):
        for rank in range(ranks):
            trace.work(rank, chance.choice(["assemble", "solve"]), chance.randrange(100, 3000))
        if with_collectives and chance.random() < 0.4:
            trace.collective("Allreduce", max(trace.now) + 2)
            continue
        sent = list(trace.now)
        for rank in range(ranks):
            trace.send(rank, (rank + 1) % ranks, sent[rank] + 1)
            trace.receive(rank, (rank - 1) % ranks, max(sent[rank], sent[rank - 1]) + 2)
    return trace
