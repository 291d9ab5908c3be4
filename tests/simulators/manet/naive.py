"""The simulator again, in plain Python: one object a node, sets, and a branch for each rule."""

import heapq
import math

import numpy as np

SLOT, DIFS, EIFS, LINK, TIE = 20e-6, 50e-6, 364e-6, 25e-6, 1e-8
END, ORIGINATE, FORWARD, REPAIR, HELLO, NACK = range(6)


class Node:
    def __init__(self, name, track):
        self.name, self.track = name, np.array(sorted(track))
        self.queue, self.idle_at, self.sending_until = [], 0.0, 0.0
        self.back_off, self.expiry, self.on_air = 0.0, 0.0, None
        self.lock_end, self.lock_loss, self.decoding = 0.0, 0.0, None
        self.arrivals = []  # the time and the loss of each frame since the lock began
        self.heard, self.listed, self.rank, self.covered, self.wanted = {}, {}, {}, {}, {}
        self.missed, self.repairing, self.last_nack = set(), set(), -math.inf

    def place(self, now):
        return [np.interp(now, self.track[:, 0], self.track[:, axis]) for axis in (1, 2)]


class Naive:
    """With `pruning` off and no NACK retries, this is flooding."""

    def __init__(self, waypoints, traffic, duration, setting, seed, pruning=True):
        self.setting, self.pruning, self.state = setting, pruning, seed
        names = sorted({int(row[0]) for row in waypoints})
        self.nodes = [Node(n, [tuple(r[1:]) for r in waypoints if r[0] == n]) for n in names]
        self.events, self.sizes, self.received, self.transmissions = [], {}, 0, 0
        self.spread = min(setting.hello_jitter, setting.hello_interval / 2)
        for node in self.nodes:
            if pruning:
                self.at(self.uniform() * setting.hello_interval, HELLO, node)
            own = sorted((time, size) for time, source, size in traffic if source == node.name)
            for number, (time, size) in enumerate(own):
                self.sizes[node.name, number] = size
                self.at(time, ORIGINATE, node, (node.name, number))
        handlers = self.end, self.originate, self.forward, self.repair, self.hello, self.nack
        while True:
            waiting = [(node.expiry, node.name) for node in self.nodes if node.queue]
            start, sender = min(waiting, default=(math.inf, None))
            timer = self.events[0][0] if self.events else math.inf
            if min(start, timer) > duration:
                return
            if start < timer:
                self.start(self.nodes[sender], start)
            else:
                now, kind, name, message = heapq.heappop(self.events)
                handlers[kind](self.nodes[name], message, now)

    def uniform(self):
        self.state = bits = (self.state + 0x9E3779B97F4A7C15) % 2**64
        bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        bits = (bits ^ bits >> 27) * 0x94D049BB133111EB % 2**64
        return ((bits ^ bits >> 31) >> 11) / 2**53

    def at(self, time, kind, node, message=()):
        heapq.heappush(self.events, (time, kind, node.name, message))

    # The radio

    def send(self, node, now, kind, content, size):
        if len(node.queue) + bool(node.on_air) < 50:
            node.queue.append((kind, content, size))
            if len(node.queue) == 1 and node.expiry <= now + LINK:
                self.contend(node, now + LINK)

    def contend(self, node, now):
        node.back_off = int(self.uniform() * 31) * SLOT
        node.expiry = max(now, node.idle_at) + DIFS + node.back_off

    def start(self, sender, now):
        sender.on_air = sender.queue.pop(0)
        sender.sending_until = now + (192e-6 + (sender.on_air[2] + 34) * 4e-6)
        if sender.lock_end > now:
            sender.decoding, sender.idle_at = None, max(sender.idle_at, sender.lock_end + EIFS)
        sender.idle_at = max(sender.idle_at, sender.sending_until)
        self.contend(sender, sender.sending_until)
        self.at(sender.sending_until, END, sender)
        self.transmissions += 1
        place = sender.place(now)
        for node in self.nodes:
            metres = math.dist(node.place(now), place)
            if node is not sender and metres <= 550:
                self.sense(node, sender, metres, now + metres / 3e8)

    def sense(self, node, sender, metres, now):
        end, loss = sender.sending_until + metres / 3e8, metres**2 * max(metres, 86.2) ** 2
        if node.lock_end <= now:
            node.arrivals = []
        first = all(now < time for time, _ in node.arrivals)
        if first and all(other >= 10 * loss for _, other in node.arrivals):
            decodes = metres <= 250 and node.sending_until <= now
            busy_until = end if decodes else end + EIFS
            if node.arrivals:
                busy_until = max(busy_until, node.lock_end + EIFS)
            node.lock_end, node.lock_loss, node.decoding = end, loss, sender if decodes else None
        elif not first and loss and loss >= 10 * node.lock_loss:
            busy_until = end + EIFS
        else:
            node.decoding = None
            if end >= node.lock_end:
                node.lock_end, node.lock_loss = end, loss
            busy_until = node.lock_end + EIFS
        node.arrivals.append((now, loss))
        node.idle_at = max(node.idle_at, busy_until)
        if node.expiry > now + TIE:
            node.back_off = min(node.back_off, math.ceil((node.expiry - now - TIE) / SLOT) * SLOT)
            node.expiry = node.idle_at + DIFS + node.back_off

    def end(self, sender, *_):
        (hear, content, _), sender.on_air = sender.on_air, None
        for node in self.nodes:
            if node.decoding is sender:
                node.decoding = None
                hear(node, sender, content, node.lock_end + LINK)

    # The protocol

    def neighbours(self, node, now):
        life = self.setting.allowed_hello_loss * self.setting.hello_interval + self.spread
        return {name for name, time in node.heard.items() if time > now - life}

    def hello(self, node, _, now):
        alive = self.neighbours(node, now)
        self.send(node, now, self.on_hello, alive, 28 + 4 * len(alive))
        shift = (2 * self.uniform() - 1) * self.spread
        self.at(now + self.setting.hello_interval + shift, HELLO, node)

    def on_hello(self, node, sender, alive, now):
        node.heard[sender.name], node.listed[sender.name] = now, alive

    def originate(self, node, message, now):
        node.rank[message] = len(node.rank) + 1
        self.send(node, now, self.on_message, message, self.sizes[message])

    def on_message(self, node, sender, message, now):
        (source, number), setting = message, self.setting
        covered = node.covered.setdefault(message, set())
        covered |= {source, sender.name, *node.listed.get(sender.name, ())}
        node.repairing.discard(message)
        if message in node.rank:
            return
        self.received += 1
        node.rank[message] = len(node.rank) + 1
        self.at(now + self.uniform() * setting.delay, FORWARD, node, message)
        pending = bool(node.wanted)
        for earlier in reversed(range(max(number - setting.packet_count, 0), number)):
            if (source, earlier) in node.rank or (source, earlier) in node.missed:
                break
            if setting.nack_retries:
                node.missed.add((source, earlier))
                node.wanted[source, earlier] = setting.nack_retries
        if node.wanted and not pending:
            allowed = node.last_nack + setting.minimum_difference
            self.at(max(now + setting.nack_timeout, allowed), NACK, node)

    def forward(self, node, message, now):
        if not self.pruning or self.neighbours(node, now) - node.covered[message]:
            self.send(node, now, self.on_message, message, self.sizes[message])

    def nack(self, node, _, now):
        missing = [message for message in node.wanted if message not in node.rank]
        node.wanted = {each: node.wanted[each] - 1 for each in missing if node.wanted[each] > 1}
        if missing:
            node.last_nack = now
            self.send(node, now, self.on_nack, missing[-100:], 28 + 8 * len(missing[-100:]))
        if node.wanted:
            wait = max(self.setting.nack_timeout, self.setting.minimum_difference)
            self.at(now + wait, NACK, node)

    def on_nack(self, node, sender, missing, now):
        for message in missing:
            age = len(node.rank) - node.rank.get(message, -math.inf)
            if age < self.setting.packet_count and message not in node.repairing:
                node.repairing.add(message)
                self.at(now + self.uniform() * self.setting.delay, REPAIR, node, message)

    def repair(self, node, message, now):
        if message in node.repairing:
            node.repairing.remove(message)
            self.send(node, now, self.on_message, message, self.sizes[message])
