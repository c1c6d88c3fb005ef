"""Writes perf.data files with the events of the probe's timer, whose every sample is known."""

import struct

from perf_data import MS, Recording, padded

EVENTS = ["cpu-timer:u", "system-call", "page-fault", "other-kernel", "blocked-io", "blocked-lock",
          "blocked-sleep", "blocked-other"]
TRUNCATED = None


class TimerRecording(Recording):
    """Times are in milliseconds. The process starts at 1."""

    def record(self, kind, misc, body, time_ms, tid=None):
        body += struct.pack("<IIQQ", self.pid, tid or self.pid, int(time_ms * MS), 1)
        self.records.append(struct.pack("<IHH", kind, misc, 8 + len(body)) + body)

    def spend(self, event, from_ms, until_ms, *stack, tid=None, period_ms=None):
        """CPU time has a sample every 2 ms, and a wait has one at its end."""
        period_ms = period_ms or (until_ms - from_ms if event.startswith("blocked") else 2)
        chain = [0 if place is TRUNCATED else self.program.address(place) for place in stack]
        for step in range(round((until_ms - from_ms) / period_ms)):
            body = struct.pack(f"<QQIIQQQq{len(chain)}Q", 1 + EVENTS.index(event), chain[0], self.pid,
                               tid or self.pid, int((from_ms + (step + 1) * period_ms) * MS),
                               int(period_ms * MS), len(chain) + 1, -512, *chain)
            self.records.append(struct.pack("<IHH", 9, 2, 8 + len(body)) + body)
        return self

    def compute(self, *arguments, **options):
        return self.spend("cpu-timer:u", *arguments, **options)

    def write(self, path, has_names=True):
        sample_type = 1 << 16 | 0b1_0010_0111  # identifier, ip, tid, time, period, chain
        attribute = struct.pack("<IIQQQQQ", 1, 128, 0, MS, sample_type, 0, 1 << 18).ljust(128, b"\0")
        ids = struct.pack(f"<{len(EVENTS)}Q", *range(1, len(EVENTS) + 1))
        attributes = b"".join(attribute + struct.pack("<QQ", 104 + 8 * index, 8)
                              for index in range(len(EVENTS)))
        features = {bit: struct.pack("<I", len(padded(text))) + padded(text)
                    for bit, text in self.features.items()}
        if has_names:
            features[12] = struct.pack("<II", len(EVENTS), 128) + b"".join(
                attribute + struct.pack("<II", 1, len(padded(name))) + padded(name)
                + struct.pack("<Q", number) for number, name in enumerate(EVENTS, 1))
        data = b"".join(self.records)
        data_offset = 104 + len(ids) + len(attributes)
        contents = [content for _, content in sorted(features.items())]
        table, offset = b"", data_offset + len(data) + 16 * len(contents)
        for content in contents:
            table += struct.pack("<QQ", offset, len(content))
            offset += len(content)
        header = b"PERFILE2" + struct.pack("<9Q24x", 104, 144, 104 + len(ids), len(attributes), data_offset,
                                           len(data), 0, 0, sum(1 << bit for bit in features))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(header + ids + attributes + data + table + b"".join(contents))
        return path
