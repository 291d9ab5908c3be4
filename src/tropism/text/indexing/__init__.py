"""Subject headings for new documents, learned from a collection indexed with a thesaurus."""

from tropism.text.indexing.corpus import Document, read_corpus, read_documents
from tropism.text.indexing.indexer import Evaluation, Indexer, Subject
from tropism.text.indexing.selection import usi

__all__ = ["Document", "Evaluation", "Indexer", "Subject", "read_corpus", "read_documents", "usi"]
