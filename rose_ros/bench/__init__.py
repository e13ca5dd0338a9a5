"""`rose bench`: the paper's experiments and the peers, on a labelled split."""

SECTIONS = ("figure3", "figure4", "figure5", "figure6", "table2", "figure7", "peers", "default")
WORD_SECTIONS = ("siglip", "default")  # for a split whose queries are phrases
