"""Clip models: region features in, reconstruction errors out."""

from importlib import import_module

from rose_ros.models.protocol import ClipModel

# Imported on demand, since some need torch or scikit-learn.
_CLASSES = {
    "dictionary": ("dictionary", "Dictionary"),
    "subspace": ("subspace", "Subspace"),
    "sparse-ae": ("sparse_ae", "SparseAutoencoder"),
    "ksparse-ae": ("ksparse_ae", "KSparseAutoencoder"),
    "kmedoids": ("kmedoids", "KMedoids"),
    "smrs": ("smrs", "Smrs"),
    "exhaustive": ("exhaustive", "Exhaustive"),
}


def make_model(preset: str, name: str) -> ClipModel:
    module, kind = ("l1_dictionary", "L1Dictionary") if (preset, name) == ("paper", "dictionary") else _CLASSES[name]
    model: ClipModel = getattr(import_module(f"{__name__}.{module}"), kind)()
    return model
