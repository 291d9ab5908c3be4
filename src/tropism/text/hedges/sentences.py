"""Text as a stream of sentences or lines, each with its offset."""

import io
import re
from collections.abc import Iterable, Iterator

from tropism.core.errors import InputError
from tropism.core.files import PathLike, encoding_of, reading
from tropism.text.words import word_set

MAX_SENTENCE = 4_000_000
"""Characters. A sentence is held whole, with its tokens."""

BLOCK = 2**18

_LINE = re.compile(r"[^\r\n]+")
_END = re.compile(
    r"(?P<stop>[.!?…])[\"'”’)\]]{0,3}(?:\[[\d,–-]{1,20}\])?(?=\s)"
    r"|(?:\r\n|\r(?!\n)|\n)[^\S\r\n]*[\r\n]|[\u2029\f]"
)
_LAST_WORD = re.compile(r"[\w.'’/°-]*\Z")
_NEXT_WORD = re.compile(r"\s+[\"'“‘(\[]*(\w{0,20})(\.?)")
_NEVER_LAST = word_set(
    "e.g i.e eg ie cf vs viz approx dr mr mrs prof st mt rev gen sen gov capt lt sgt"
)
_BEFORE_NUMBER = word_set(
    """fig figs eq eqs eqn ref refs no nos vol p pp ch chap sec sect tab suppl ca c art para ver
    jan feb mar apr jun jul aug sep sept oct nov dec al min max"""
)
_SOMETIMES_LAST = word_set(
    "al etc inc ltd co corp jr sr sp spp subsp var resp dept univ fig figs suppl eq"
)
_OPENERS = word_set(
    """A An The This That These Those It Its We Our They Their He She His Her I You There Here In
    On At As By For To With From If When While However Thus Therefore Moreover Furthermore But And
    Although Because Since After Both All Some Many No Such Each Perhaps Maybe Then Taken Together
    Finally Also Yet One"""
)
_INITIALS = re.compile(r"(?:[^\W\d_]{1,2}\.)*[^\W\d_]")
_LABELLED = word_set(
    """vitamin protein type group class factor kinase cyclin hepatitis kappa figure table appendix
    annex section plan option phase site"""
)


def _ends_sentence(text: str, start: int, found: re.Match[str]) -> bool:
    following = _NEXT_WORD.match(text, found.end())
    after = following[1] if following else ""
    lower = after.isalpha() and after.islower()
    if found["stop"] != ".":
        return not lower or found[0] in "!?"
    before = text[max(start, found.start() - 24) : found.start()]
    last = _LAST_WORD.search(before)
    word = last[0] if last else ""
    folded = word.lower()
    if folded in _NEVER_LAST or word == "Ms":
        return False
    if folded in _BEFORE_NUMBER and word != "C" and any(map(str.isdigit, after[:2])):
        return False
    if word.isdigit() and len(word) < 3 and before.strip() == word:  # an item's number
        return False
    if folded in _SOMETIMES_LAST or _INITIALS.fullmatch(word):
        previous = before.lower().split()[-2:-1]
        if previous and (previous[0] in _LABELLED or previous[0].isdigit()):
            return not lower
        return after in _OPENERS and not (following and following[2])
    return not (lower and (word.endswith(".") or len(found[0]) > 1))


def split_sentences(text: str) -> Iterator[tuple[int, str]]:
    """The offset and text of each sentence. A blank line ends one; a line break does not.

    >>> list(split_sentences("See Fig. 2. It is 2.5 mm."))
    [(0, 'See Fig. 2.'), (12, 'It is 2.5 mm.')]
    """
    start = 0
    for found in _END.finditer(text):
        if not found["stop"] or _ends_sentence(text, start, found):
            yield from _trimmed(text, start, found.end())
            start = found.end()
    yield from _trimmed(text, start, len(text))


def _trimmed(text: str, start: int, end: int) -> Iterator[tuple[int, str]]:
    if body := text[start:end].lstrip():
        yield end - len(body), body.rstrip()


def split_lines(text: str) -> Iterator[tuple[int, str]]:
    """The offset and text of each line that is not blank."""
    return ((line.start(), line[0]) for line in _LINE.finditer(text) if not line[0].isspace())


def split_blocks(blocks: Iterable[str], lines: bool, source: PathLike) -> Iterator[tuple[int, str]]:
    """Split a text that comes in pieces, just as if it came whole."""
    split = split_lines if lines else split_sentences
    held, offset = "", 0
    for block in blocks:
        held += block
        found = list(split(held))
        if max((len(text) for _, text in found), default=len(held)) > MAX_SENTENCE or (
            found and len(held) - found[-1][0] > MAX_SENTENCE
        ):
            raise InputError(
                f"{source}: a sentence after character {offset:,} runs past the limit of "
                f"{MAX_SENTENCE:,} characters; break it with a stop or a blank line"
            )
        if len(found) > 2:  # the last boundary may yet move, with the rest of the word after it
            yield from ((offset + start, text) for start, text in found[:-2])
            held, offset = held[found[-2][0] :], offset + found[-2][0]
    yield from ((offset + start, text) for start, text in split(held))


def read_blocks(path: PathLike) -> Iterator[str]:
    """A text file in pieces, without its byte-order mark and with line ends as they are."""
    with reading(path) as stream:
        sample = block = stream.read(BLOCK)
        while block and block.isascii():  # plain ASCII does not tell one encoding from another
            block = stream.read(BLOCK)
        encoding = encoding_of(block or sample, path)
        stream.seek(0)
        try:
            with io.TextIOWrapper(stream, encoding, newline="") as text:
                yield from iter(lambda: text.read(BLOCK), "")
        except UnicodeError as error:
            raise InputError(f"{path}: is not {encoding} throughout; save it as UTF-8") from error
