"""Networks of state machines, executable modelling languages, SCXML, and their model checker.

`load` reads a file, and `build` takes the same document as a dictionary:

>>> lamp = {"states": ["off", "on"], "transitions": [{"from": "off", "to": "on", "when": "n > 2"}]}
>>> network = build({"inputs": {"n": {"range": [0, 9]}}, "machines": {"lamp": lamp}})
>>> network.check({"lit": {"reachable": "lamp.on"}})["results"]["lit"]["steps"]
[{'inputs': {'n': 3}}]
>>> run = network.start()
>>> run.step(n=5)
>>> run.state
{'lamp': 'on'}
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
