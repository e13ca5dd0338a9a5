"""Search in words: SigLIP, and the map from its space to that of the default front end's regions."""
