"""The most that one request or file may ask for. Past these, it is refused before any work."""

MAX_PIXELS = 120_000_000  # of one photo or frame, and of all views in a request together
MAX_VIEWS = 16
MAX_TOP_K = 5_000
MAX_NAME_LENGTH = 200  # characters
MAX_OBJECTS = 1_000  # taught
MAX_WATCHES = 100
MAX_TEXT_LENGTH = 4_096  # characters of a camera, source, robot, frame or run in a request
MAX_PICTURES = 20  # the first matches of an answer carry a picture
