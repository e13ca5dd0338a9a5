"""Frames to stored clips. `pipeline.py` is the whole of it; `files.py`, `live/` and `ray.py` drive it."""
