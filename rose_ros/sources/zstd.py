"""image_transport's zstd transport, which despite its name has long used gzip."""

import io
import struct
import zlib
from functools import cached_property
from typing import Any

from rose_ros.errors import RoseError
from rose_ros.limits import MAX_MESSAGE_BYTES
from rose_ros.sources.sizes import checked_bytes

HEADER = struct.Struct("<IIBII")  # height, width, is_bigendian, step, and the length of the encoding that follows


class PackedImage:
    """The `sensor_msgs/Image` within a message. Its pixels are unpacked only when `data` is read."""

    def __init__(self, msg: Any) -> None:
        self.header, self._packed = msg.header, memoryview(msg.data)
        try:
            self.height, self.width, self.is_bigendian, self.step, length = HEADER.unpack_from(self._packed)
            self._start = HEADER.size + length
            self.encoding = bytes(self._packed[HEADER.size : self._start]).decode()
        except (struct.error, UnicodeError):
            raise self._damaged() from None
        checked_bytes(self.width, self.height)

    @cached_property
    def data(self) -> bytes:
        import zstandard

        body = bytes(self._packed[self._start :])
        most = min(max(1, self.step * self.height * 3 // 2), MAX_MESSAGE_BYTES)  # with a plane of chroma
        try:
            if body.startswith(zstandard.FRAME_HEADER):
                return bytes(zstandard.open(io.BytesIO(body)).read(most))
            return zlib.decompressobj(zlib.MAX_WBITS + 32).decompress(body, most)  # gzip or zlib
        except (zlib.error, zstandard.ZstdError):
            raise self._damaged() from None

    def _damaged(self) -> RoseError:
        return RoseError(f"the {len(self._packed)} bytes of the zstd image are damaged")
