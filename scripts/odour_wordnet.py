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


def senses_of(folder, part, sets):
    """Word: (its offsets, commonest first; whether it is a common word). No proper names."""
    found = {}
    for word, _, count, *rest in records(folder / f"index.{part}"):
        word, offsets = word.replace("_", " "), rest[-int(count) :]
        if senses := [offset for offset in offsets if word in sets[offset][1]]:
            found[word] = senses, rest[-int(count) - 1] != "0"
    return found


def climb(nouns, meant, offsets):
    """Synonyms, then hypernyms, step by step. "Cracker" is no step from a firework: it is food."""
    steps = []
    for _ in range(STEPS):
        steps.append([w for at in offsets for w in nouns[at][1] if at in meant.get(w, ())])
        offsets = [to for offset in offsets for kind, to, *_ in nouns[offset][2] if kind == "@"]
    return steps


def smelled_senses(nouns, senses):
    """Those that a description of a smell would mean: food or a plant if there is one."""
    for files in ((FOOD, PLANT), (SUBSTANCE,), (ANIMAL,), (ARTIFACT,), (OBJECT,)):
        if found := [offset for file in files for offset in senses if nouns[offset][0] == file]:
            return found
    return []


def main(folder):
    parts = {part: synsets(folder, part) for part in ("noun", "adj", "verb", "adv")}
    index = {part: senses_of(folder, part, sets) for part, sets in parts.items()}
    nouns, table = parts["noun"], {}
    meant = {word: smelled_senses(nouns, senses[:4]) for word, (senses, _) in index["noun"].items()}
    for part, sets in parts.items():
        for word, (senses, common) in index[part].items():
            if not word.isalpha() or table.get(word):
                continue
            steps = []
            # A common word has its first sense alone.
            if part == "noun" and (sense := smelled_senses(nouns, senses[: 1 if common else 3])):
                steps = climb(nouns, meant, sense[:1])
            elif part == "adj" and word not in table:
                _, synonyms, pointers = sets[senses[0]]
                linked = [to for kind, to, of, _ in pointers if kind in "\\+" and of == "n"]
                steps = climb(nouns, meant, smelled_senses(nouns, linked[:3])[:1])[:-1]
                steps = [[each for each in synonyms if not meant.get(each)], *steps]
            kept = [dict.fromkeys(w for w in step if w.islower() and w != word) for step in steps]
            table[word] = "|".join(",".join(step) for step in kept).rstrip("|")
    write_text(FOLDER / "wordnet.tsv.gz", "".join(f"{w}\t{table[w]}\n" for w in sorted(table)))
    notice = [line for line in (folder / "data.adv").read_text().splitlines() if line[0] == " "]
    text = "\n".join(line.strip().partition(" ")[2] for line in notice)
    write_text(FOLDER / "WORDNET-LICENSE", f"wordnet.tsv.gz is derived from WordNet.\n\n{text}\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
