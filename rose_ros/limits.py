"""The most that one request or file may ask for. Past these, it is refused before any work."""

MAX_IMAGE_BYTES = 200_000_000  # decoded, of one photo or frame, and of all views in a request together
MAX_PIXELS = MAX_IMAGE_BYTES // 3  # every image becomes 8-bit RGB, whatever less it holds
MAX_MESSAGE_BYTES = MAX_IMAGE_BYTES + 10_000_000  # in a bag, unpacked; with room for padded rows
MAX_VIEWS = 16
MAX_TOP_K = 5_000
MAX_NAME_LENGTH = 200  # characters
MAX_PHRASE_LENGTH = 200  # characters
MAX_REJECTIONS = 32  # look-alikes of one taught object
MAX_OBJECTS = 1_000  # taught
MAX_WATCHES = 100
MAX_TEXT_LENGTH = 4_096  # characters of a camera, source, robot, frame or run in a request
MAX_PICTURES = 20  # the first matches of an answer carry a picture
