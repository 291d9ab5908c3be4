"""Subject headings for new documents, learned from a collection indexed with a thesaurus."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
