"""The shortlist of a large memory: a cache above the store, which may be deleted at any time."""
