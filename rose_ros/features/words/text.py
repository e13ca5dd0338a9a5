"""What can be told of a phrase without a network."""

import re
import unicodedata

from rose_ros.errors import RoseError
from rose_ros.limits import MAX_PHRASE_LENGTH

COLOURS = ("red", "orange", "yellow", "green", "blue", "purple", "pink", "brown", "black", "grey", "white")
SPELLINGS = {"gray": "grey"}
JOINING = {"with", "of", "on", "in", "at", "by", "near", "next", "beside", "under", "behind"}


def plain(text: str) -> str:
    """In lower case and without punctuation, as SigLIP was trained. Refuses what it would misunderstand."""
    if len(text) > MAX_PHRASE_LENGTH:
        raise RoseError(f"the phrase has {len(text)} characters; the most is {MAX_PHRASE_LENGTH}")
    words = re.findall(r"[^\W_]+", re.sub("['\u2019]", "", unicodedata.normalize("NFKC", text).lower()))
    letters = [one for word in words for one in word if one.isalpha()]
    if not letters:
        raise RoseError(f"the phrase {text!r} has no words; name a thing, as in 'a red mug'")
    if not all(unicodedata.name(one, "").startswith("LATIN") for one in letters):
        raise RoseError(f"{text!r} is not English, which is the only language that the model for words knows")
    return " ".join(words)


def colours_of(text: str) -> tuple[list[int], str]:
    """The colours that a phrase gives the thing itself, as places in COLOURS, and the phrase without them.

    Those in "an orange" and in "a mug on a red table" are not such.
    """
    words = [SPELLINGS.get(word, word) for word in plain(text).split()]
    end = next((n for n, word in enumerate(words) if n and word in JOINING), len(words))
    named = {n for n in range(end - 1) if words[n] in COLOURS}
    gone = named | {n + 1 for n in named if words[n + 1] == "and" and n + 2 in named}
    if len(words) > 3 and words[-3:-1] in (["that", "is"], ["which", "is"]) and words[-1] in COLOURS:
        named, gone = named | {len(words) - 1}, gone | set(range(len(words) - 3, len(words)))
    rest = " ".join(word for n, word in enumerate(words) if n not in gone)
    if not any(map(str.isalpha, rest)):
        return [], " ".join(words)
    if named:
        rest = re.sub(r"\ban? (?=(.))", lambda found: "an " if found[1] in "aeiou" else "a ", rest)
    return [COLOURS.index(words[n]) for n in sorted(named)], rest
