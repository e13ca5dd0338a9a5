"""The topics on which image_transport's plugins publish one camera's images."""

# Appended to the camera's topic. Of equally complete ones the first is read, since it loses least and decodes alone.
TRANSPORTS = (
    "",
    "/compressedDepth",
    "/zstd",
    "/compressed",
    "/avif",
    "/ffmpeg",
    "/foxglove",
    "/h264",
    "/h265",
    "/svtav1",
    "/theora",
)


def absolute(topic: str) -> str:
    return "/" + topic.lstrip("/")


def transport(topic: str) -> str:
    """Empty for a raw topic, and for one such as `/compressed` that has no other name."""
    return next((ending for ending in TRANSPORTS[1:] if topic.endswith(ending) and topic != ending), "")


def base_topic(topic: str) -> str:
    return topic.removesuffix(transport(topic))
