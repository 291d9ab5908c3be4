"""The English that surrounds descriptors: filler, conjunctions, negation and endings."""

from collections.abc import Iterator

FILLER = frozenset(
    """
    a an the of to in on at by as from for into than that this these those it its is are was were
    be been being has have had i me my we our you your he she his her they their there which who
    s t d m re ve do does did can could may might would should will if when so such too also very
    quite rather fairly slight slightly somewhat bit little lot lots more most much many less least
    all some any almost nearly just really pretty mostly mainly overall extremely highly distinctly
    kind sort type style like ish smell smells smelled smelt smelling odour odours odor odors aroma
    aromas scent scents scented fragrance note notes nuance nuances hint hints touch trace whiff
    tone tones undertone undertones overtone overtones topnote background character quality
    reminiscent remind reminds reminded reminding resembling resembles similar suggestive typical
    characteristic faint faintly mild mildly weak strong strongly powerful intense subtle moderate
    soft delicate good pure dilution diluted concentration taste flavor flavour
    something thing things stuff maybe perhaps probably think about other only freshly material
    """.split()  # noqa: SIM905
)
CONJUNCTIONS = frozenset({"and", "or", "nor", "but", "with", "yet", "then", "plus", "though"})
ALTERNATIVES = frozenset({"or", "nor"})
"""The conjunctions that a negation reaches across."""
NEGATIONS = frozenset(
    {"no", "not", "non", "without", "never", "neither", "nor", "nothing", "none", "hardly"}
    | {"nope", "arent", "werent", "couldnt"}
    | {"lack", "lacks", "lacking", "devoid", "odourless", "odorless", "unscented"}
    | {"isnt", "doesnt", "dont", "didnt", "wasnt", "cant", "cannot"}
)
ABSENCES = frozenset(
    {"absent", "absence", "missing", "gone", "undetected", "undetectable", "imperceptible"}
    | {"unnoticeable", "nonexistent", "nil", "zero", "disappeared", "vanished", "negative"}
    | {"eliminated", "removed"}
)
"""With `NEGATIONS`, the words that can deny what stands before them: `smoke absent`."""
PRESENCES = frozenset(
    """
    present detected detectable noticed noticeable perceived perceptible found observed noted
    evident apparent discernible discerned anymore longer left whatsoever here today now completely
    totally entirely largely definitely virtually practically absolutely detect notice
    """.split()  # noqa: SIM905
)
"""What a denial may say of a smell without naming another: `smoke not detected`."""

_ENDINGS = (
    *(("s", ""), ("es", ""), ("ies", "y"), ("y", ""), ("ey", ""), ("ish", ""), ("like", "")),
    *(("ous", ""), ("aceous", ""), ("ic", ""), ("ed", ""), ("iness", "y"), ("ness", "")),
    *(("ier", "y"), ("ly", ""), ("cky", "c")),
)
INFLECTIONS = (*_ENDINGS, ("ing", ""), ("er", ""), ("est", ""))


def bases(word: str, endings: tuple[tuple[str, str], ...] = _ENDINGS) -> Iterator[str]:
    """What a word may be without its ending.

    >>> "smoke" in bases("smoky"), "nut" in bases("nutty"), "berry" in bases("berries")
    (True, True, True)
    """
    for ending, restored in endings:
        if word.endswith(ending) and len(base := word[: -len(ending)] + restored) >= 3:
            if not restored and ending[0] in "aeioy":
                yield base + "e"
                if base[-1] == base[-2]:
                    yield base[:-1]
            yield base
