"""Requirements for a small enterprise: guided entry, reading, and checking (Amokrane et al.).

>>> pattern("When an order arrives, the system shall notify the seller.")
'event'
>>> compare("The till shall lock after 2 minutes.", "The till must lock after 120 s.").kind
'duplicate'
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
