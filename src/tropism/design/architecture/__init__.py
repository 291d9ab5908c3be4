"""Three-level software architectures that mend themselves (Mokni et al., Dedal).

`load` reads a model, `check` finds where its levels disagree, `plan` finds the fewest operations
that mend it after a change, `evolve` applies operations, and `place` puts it on the fewest hosts.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
