"""What interoperability does to a system of systems (Billaud, Daclin and Chapurlat).

`load` reads a model. `simulate` estimates the three perspectives, `impact` the effect of each
sub-requirement on them, and `rank` that of single links and subsystems. `check` finds the absences
that block a mission.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
