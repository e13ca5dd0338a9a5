"""`rose bench`: the paper's experiments and the peers, on a labelled split."""
