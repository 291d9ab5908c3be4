"""A workload for a scratch Redis on the port given: write a hash anew, read it, and measure.

It uses two keys that start with `tropism:example:`.
"""

import json
import re
import socket
import sys

KEY, READS = "tropism:example:hash", 1500
server = socket.create_connection(("127.0.0.1", int(sys.argv[1])))
replies = server.makefile("rb")


def ask(*commands):
    server.sendall("".join(f"{command}\r\n" for command in commands).encode())
    for _ in commands:
        reply = replies.readline()
        if reply[:1] == b"$" and int(reply[1:]) >= 0:
            reply = replies.read(int(reply[1:]) + 2)
    return reply.decode().strip(":\r\n")


def cpu_seconds():
    return sum(map(float, re.findall(r"used_cpu_(?:sys|user):([\d.]+)", ask("INFO cpu"))))


calls = int(ask("INCR tropism:example:calls")) - 1
fields = (400, 700)[calls // 10 % 2]
ask(f"DEL {KEY}", *(f"HSET {KEY} f{i} {i}" for i in range(fields)))
start = cpu_seconds()
ask(*(f"HGET {KEY} f{i * 7 % fields}" for i in range(READS)))
microseconds = 1e6 * (cpu_seconds() - start) / READS
size = int(ask(f"MEMORY USAGE {KEY} SAMPLES 0")) / fields
print(json.dumps({"fields": fields, "microseconds": microseconds, "bytes_per_field": size}))
