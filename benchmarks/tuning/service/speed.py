"""Steps a second through `tropism serve`, and through each store beside Optuna's."""

import asyncio
import json
import math
import random
import shutil
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np

from benchmarks.measure import cold_command, duration, header, race, row
from benchmarks.tuning.speed import optuna_steps, ours
from tests.tuning.servers import TOKEN, Postgres, serving

CLIENTS, SECONDS = 16, 8
FILE = """name = "t"
situation = ["load"]
[knobs]
workers = { type = "integer", low = 1, high = 64, default = 8 }
linger = { type = "real", low = 0.1, high = 100, default = 5, log = true }
codec = { type = "choice", options = ["none", "lz4", "zstd"] }
[metrics]
latency = "minimize"
cost = "minimize"
"""


async def client(port, until, steps):
    """A bare HTTP client, which leaves the two cores to the service. Each has a load of its own."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)

    async def post(path, body):
        text = json.dumps(body)
        head = f"POST /v1/tuners/t/{path} HTTP/1.1\r\nHost: here\r\nAuthorization: Bearer {TOKEN}"
        head += "\r\nContent-Type: application/json"
        writer.write(f"{head}\r\nContent-Length: {len(text)}\r\n\r\n{text}".encode())
        head = await reader.readuntil(b"\r\n\r\n")
        assert head.startswith(b"HTTP/1.1 200"), head
        return json.loads(
            await reader.readexactly(int(head.split(b"content-length:")[1].split()[0]))
        )

    while (start := time.perf_counter()) < until:
        load = random.uniform(1, 9)
        decision = await post("suggest", {"situation": {"load": load}})
        workers, linger, codec = decision["setting"].values()
        latency = (5 + 20 * (load / workers) ** 2 + math.log(linger / load) ** 2) * random.gauss(
            1, 0.03
        )
        metrics = {"latency": latency, "cost": 10 + workers - (codec == "lz4")}
        await post("report", {"id": decision["id"], "metrics": metrics})
        steps.append(time.perf_counter() - start)
    writer.close()


async def load(port, seconds):
    steps, until = [], time.perf_counter() + seconds
    await asyncio.gather(*(client(port, until, steps) for _ in range(CLIENTS)))
    return np.array(steps)


def main(folder):
    header()
    (file := Path(folder, "t.toml")).write_text(FILE)
    with serving(file) as (url, _):
        port = int(url.rpartition(":")[2])
        asyncio.run(load(port, 2))  # until it has loaded
        for span, seconds in (("the first", SECONDS), ("the next", 3 * SECONDS)):
            steps = asyncio.run(load(port, seconds))
            slow = duration(np.quantile(steps, 0.99))
            rate = f"{len(steps) / seconds:,.0f} steps a second, p99 {slow}"
            work = f"{CLIENTS} clients in random situations, SQLite, {span} {seconds} s"
            row(work, rate, "", "1,000; 25 ms")
    for words in (["goal"], ["status"]):
        row(f"`tropism {words[0]}` on that store, cold", duration(cold_command(*words, file)[0]))
    ours(100)
    with closing(Postgres(shutil.which("initdb"))) as server:
        stores = {"SQLite": f"sqlite:///{folder}/both.db", "PostgreSQL": server.url}
        for kind, url in stores.items():
            peer = optuna_steps(60, url.replace("postgresql:", "postgresql+psycopg:"), random=True)
            race(
                f"A step in Python on {kind}, mean",
                ours(store=url).mean(),
                "Optuna's random sampler",
                peer.mean(),
            )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(scratch)
