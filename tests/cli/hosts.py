"""Hosts for mpirun: network namespaces with their own names, joined by a bridge and by nothing else."""

import contextlib
import json
import os
import shutil

import pytest

from harness import run

NETWORK = "192.0.2"  # set aside for examples, and seen only inside the namespaces

# mpirun calls this in place of ssh: with a host, and then a command for a shell.
AGENT = """#!/bin/sh
host=$1
shift
exec ip netns exec "$host" unshare --uts sh -c "hostname $host && $*"
"""


class Hosts:
    def __init__(self, names, agent):
        self.names, self.agent = names, agent

    def mpirun(self, ranks_per_host):
        """The words that start so many ranks on each host, from the first one."""
        settings = {"plm_rsh_agent": self.agent, "plm_rsh_no_tree_spawn": 1, "if_base_do_not_resolve": 1,
                    "btl": "self,tcp", "btl_tcp_if_include": "eth0", "oob_tcp_if_include": "eth0",
                    "mpi_yield_when_idle": 1, "rtc": "^hwloc"}
        return ["ip", "netns", "exec", self.names[0], "unshare", "--uts", "sh", "-c",
                'hostname "$0" && exec "$@"', self.names[0], "mpirun", "--bind-to", "none",
                *(word for name, value in settings.items() for word in ("--mca", name, value)),
                "--host", ",".join(f"{name}:{ranks_per_host}" for name in self.names)]

    def bytes_sent(self):
        links = [json.loads(run(["ip", "-n", name, "-json", "-stats", "link", "show", "eth0"]).stdout)
                 for name in self.names]
        return [link["stats64"]["tx"]["bytes"] for [link] in links]


@contextlib.contextmanager
def namespace(name):
    if not shutil.which("ip") or run(["ip", "netns", "add", name], status=None).returncode != 0:
        pytest.skip("needs iproute2 and the right to add network namespaces")
    try:
        yield name
    finally:
        run(["ip", "netns", "delete", name])


def configure(name, *commands):
    for command in commands:
        run(["ip", "-n", name, *command.split()])


@contextlib.contextmanager
def joined_hosts(count, folder):
    agent = folder / "agent"
    agent.write_text(AGENT)
    agent.chmod(0o755)
    with contextlib.ExitStack() as made:
        switch, *names = [made.enter_context(namespace(f"headroom-{os.getpid()}-{number}"))
                          for number in range(count + 1)]
        configure(switch, "link add switch up type bridge")
        for number, name in enumerate(names, 1):
            configure(switch, f"link add port{number} up master switch type veth peer name eth0 netns {name}")
            configure(name, f"address add {NETWORK}.{number}/24 dev eth0")
            configure(name, "link set eth0 up", "link set lo up")
        yield Hosts(names, agent)
