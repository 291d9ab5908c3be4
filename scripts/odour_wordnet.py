"""Build the table of broader words that odour profiles ship with, from WordNet 3.0.

Usage: python scripts/odour_wordnet.py /usr/share/wordnet   (Debian's wordnet-base)

A line is a word, a tab, and the words one, two and three steps from it, the steps parted by `|`.
A word with nothing after it is there so that it is not taken for a slip of the pen.
"""

import sys
from pathlib import Path

from tropism.core.files import write_text

FOLDER = Path(__file__).parents[1] / "src/tropism/text/odour/data"
ANIMAL, ARTIFACT, FOOD, OBJECT, PLANT, SUBSTANCE = 5, 6, 13, 17, 20, 27
"""The numbers of the lexicographer files whose nouns have a smell."""
STEPS = 3


def records(path):
    return (line.split() for line in path.read_text().splitlines() if not line.startswith(" "))


def synsets(folder, part):
    """Offset: (lexicographer file, words, pointers)."""
    found = {}
    for fields in records(folder / f"data.{part}"):
        end = 4 + 2 * int(fields[3], 16)
        pointers = [fields[at : at + 4] for at in range(end + 1, end + 1 + 4 * int(fields[end]), 4)]
        words = [word.split("(")[0].replace("_", " ") for word in fields[4:end:2]]
        found[fields[0]] = int(fields[1]), words, pointers
    return found


def climb(nouns, offsets):
    """Synonyms, then hypernyms, step by step."""
    steps = []
    for _ in range(STEPS):
        steps.append([word for offset in offsets for word in nouns[offset][1]])
        offsets = [to for offset in offsets for kind, to, *_ in nouns[offset][2] if kind == "@"]
    return steps


def smelled_sense(nouns, senses, common):
    """A common word has its first sense alone; a rare one is food or a plant if it can be."""
    senses = senses[:1] if common else senses[:3]
    for file in (FOOD, PLANT, SUBSTANCE, ANIMAL, ARTIFACT, OBJECT):
        if found := [offset for offset in senses if nouns[offset][0] == file]:
            return found[:1]
    return []


def main(folder):
    parts = {part: synsets(folder, part) for part in ("noun", "adj", "verb", "adv")}
    nouns, table = parts["noun"], {}
    for part, sets in parts.items():
        for word, _, count, *rest in records(folder / f"index.{part}"):
            offsets, common = rest[-int(count) :], rest[-int(count) - 1] != "0"
            senses = [offset for offset in offsets if word in sets[offset][1]]  # no proper names
            if not (word.isalpha() and senses) or table.get(word):
                continue
            steps = []
            if part == "noun" and (sense := smelled_sense(nouns, senses, common)):
                steps = climb(nouns, sense)
            elif part == "adj" and word not in table:
                _, synonyms, pointers = sets[senses[0]]
                linked = [to for kind, to, of, _ in pointers if kind in "\\+" and of == "n"]
                steps = climb(nouns, smelled_sense(nouns, linked, False))[:-1]
                steps = [synonyms, *steps]
            kept = [dict.fromkeys(w for w in step if w.islower() and w != word) for step in steps]
            table[word] = "|".join(",".join(step) for step in kept).rstrip("|")
    write_text(FOLDER / "wordnet.tsv.gz", "".join(f"{w}\t{table[w]}\n" for w in sorted(table)))
    notice = [line for line in (folder / "data.adv").read_text().splitlines() if line[0] == " "]
    text = "\n".join(line.strip().partition(" ")[2] for line in notice)
    write_text(FOLDER / "WORDNET-LICENSE", f"wordnet.tsv.gz is derived from WordNet.\n\n{text}\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
