from .corpus import Document as Document
from .corpus import read_corpus as read_corpus
from .corpus import read_documents as read_documents
from .indexer import Evaluation as Evaluation
from .indexer import Indexer as Indexer
from .indexer import Subject as Subject
from .selection import usi as usi
from .service import create_app as create_app
