"""The messages in one file of a bag, in the order written.

MCAP and SQLite files are read from the front, with no use of an index, a summary or `metadata.yaml`.
A file that was cut off is therefore read like any other, up to the cut.
"""

import bz2
import io
import shutil
import sqlite3
import struct
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any, NamedTuple

import lz4.frame
import mcap.records
import zstandard
from mcap.data_stream import ReadDataStream
from mcap.opcode import Opcode
from mcap.stream_reader import StreamReader, breakup_chunk, read_magic
from rosbags import rosbag1
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from rose_ros.errors import RoseError
from rose_ros.geometry import nanoseconds
from rose_ros.limits import MAX_MESSAGE_BYTES
from rose_ros.sources.images import LIMIT

TF_TYPES = ("tf2_msgs/msg/TFMessage", "tf/msg/tfMessage")
TOO_LARGE = b"too large to read"  # stands in for the data of a message over MAX_MESSAGE_BYTES
UNPACKERS: dict[str, Callable[[io.BytesIO], Any]] = {"zstd": zstandard.open, "lz4": lz4.frame.open, "bz2": bz2.open}
ROS1_PACKINGS = {b"BZh": "bz2", b"\x04\x22\x4d": "lz4"}  # by a chunk's first bytes
MCAP_MESSAGE_FIELDS = 22  # bytes before the data
MCAP_CHUNK_FIELDS = 40  # bytes before the records, if they are not packed
MCAP_PACKING = slice(28, 32)  # among those, the length of the packing's name
BLOCK = 1 << 20  # bytes

Wanted = Callable[[str, str], bool]  # of a topic and its type


class Message(NamedTuple):
    topic: str
    type: str
    logged: int  # when the recorder got it
    data: bytes
    ros1: bool = False

    @property
    def stamp(self) -> int:
        """Of a message that begins with a header. 0 if it is damaged."""
        with suppress(RoseError):
            return nanoseconds(self.parse().header.stamp)
        return 0

    def parse(self) -> Any:
        """Only standard types are read, so a bag needs no definitions of its own."""
        store, data = _typestore(self.ros1), self.data
        try:
            if not self.ros1 and data.startswith(zstandard.FRAME_HEADER):  # rosbag2's compression of each message
                data = _unpack_message(data)
            if data != TOO_LARGE:
                return (store.deserialize_ros1 if self.ros1 else store.deserialize_cdr)(data, self.type)
        except Exception:  # the generated parsers raise whatever their first bad offset causes
            raise RoseError(f"a message of {len(data)} bytes is not a whole {self.type}") from None
        raise RoseError(f"a message is too large to unpack; {LIMIT}")


def read_messages(file: Path, wanted: Wanted) -> Iterator[Message]:
    """Yields what is readable, and then raises RoseError if that was not all."""
    name = file.name.lower().removesuffix(".zstd")
    reader = _mcap if name.endswith(".mcap") else _sqlite if name.endswith(".db3") else _ros1
    try:
        yield from reader(file, wanted)
    except RoseError:
        raise
    except Exception as error:  # as above, for three formats and three kinds of compression
        cause = getattr(error, "strerror", None) or "cut off or damaged; what came before is kept"
        raise RoseError(f"{file.name}: {cause}") from None


@cache
def _typestore(ros1: bool) -> Any:
    store = get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_HUMBLE)
    for name in TF_TYPES:
        store.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", name))
    return store


def _open(file: Path) -> IO[bytes]:
    return zstandard.open(file, "rb") if file.suffix.lower() == ".zstd" else file.open("rb")


def _unpack_message(data: bytes) -> bytes:
    size = zstandard.frame_content_size(data)
    if size < 0:  # the header need not say
        size = _skip(zstandard.open(io.BytesIO(data)), MAX_MESSAGE_BYTES + 1)
    return TOO_LARGE if size > MAX_MESSAGE_BYTES else zstandard.decompress(data, size)


def _skip(stream: IO[bytes], count: int) -> int:
    """Reads up to `count` bytes without keeping them, and says how many there were."""
    done = 0
    while done < count and (block := stream.read(min(BLOCK, count - done))):
        done += len(block)
    return done


def _mcap(file: Path, wanted: Wanted) -> Iterator[Message]:
    types: dict[int, str] = {}
    channels: dict[int, tuple[str, str, bool]] = {}
    with _open(file) as stream:
        read_magic(ReadDataStream(stream))
        for record in _mcap_records(stream):
            if isinstance(record, mcap.records.Message):
                if channel := channels.get(record.channel_id):
                    yield Message(channel[0], channel[1], record.log_time, record.data, channel[2])
            elif isinstance(record, mcap.records.Schema):
                package, _, name = record.name.replace("/msg/", "/").partition("/")  # ROS 1 has no "msg"
                types[record.id] = f"{package}/msg/{name}"
            elif isinstance(record, mcap.records.Channel) and wanted(record.topic, types.get(record.schema_id, "")):
                channels[record.id] = record.topic, types.get(record.schema_id, ""), record.message_encoding == "ros1"


def _mcap_records(stream: IO[bytes], in_chunk: bool = False) -> Iterator[object]:
    """Takes one outer record at a time, since mcap's own reader drops all of the chunk that holds a cut."""
    while (head := stream.read(9)) or not in_chunk:  # a file must end with its footer
        opcode, length = struct.unpack("<BQ", head)
        if opcode == Opcode.FOOTER:
            return
        if opcode == Opcode.CHUNK and not in_chunk:
            fields = stream.read(MCAP_CHUNK_FIELDS)
            # The records of a large chunk that is not packed follow as if there were no chunk.
            if length <= MAX_MESSAGE_BYTES or any(fields[MCAP_PACKING]):
                yield from _chunk_records(fields + stream.read(length - len(fields)), length)
        elif opcode == Opcode.MESSAGE and length > MAX_MESSAGE_BYTES:
            yield _mcap_record(opcode, stream.read(MCAP_MESSAGE_FIELDS) + TOO_LARGE)
            _skip(stream, length - MCAP_MESSAGE_FIELDS)
        elif opcode in (Opcode.SCHEMA, Opcode.CHANNEL, Opcode.MESSAGE) and length <= MAX_MESSAGE_BYTES:
            if len(body := stream.read(length)) < length:
                raise EOFError
            yield _mcap_record(opcode, body)
        else:
            _skip(stream, length)


def _mcap_record(opcode: int, body: bytes) -> object:
    return next(StreamReader(io.BytesIO(struct.pack("<BQ", opcode, len(body)) + body), skip_magic=True).records)


def _chunk_records(body: bytes, length: int) -> Iterator[object]:
    """A chunk is unpacked whole and held to its checksum, unless it is cut off or too large for that."""
    chunk = mcap.records.Chunk.read(ReadDataStream(io.BytesIO(body)))
    stream = UNPACKERS[chunk.compression](io.BytesIO(chunk.data)) if chunk.compression else io.BytesIO(chunk.data)
    if len(body) < length or chunk.uncompressed_size > MAX_MESSAGE_BYTES:
        yield from _mcap_records(stream, in_chunk=True)
    else:
        plain = replace(chunk, compression="", data=stream.read(chunk.uncompressed_size))
        yield from breakup_chunk(plain, validate_crc=True)


def _sqlite(file: Path, wanted: Wanted) -> Iterator[Message]:
    if file.suffix.lower() == ".zstd":
        with TemporaryDirectory() as folder:
            plain = Path(folder, file.stem)
            with _open(file) as packed, plain.open("wb") as unpacked, suppress(zstandard.ZstdError):
                shutil.copyfileobj(packed, unpacked)  # if this ends early, so does the database
            yield from _sqlite(plain, wanted)
        return
    # "immutable" writes nothing beside the bag, but it would ignore the log that a killed recorder leaves.
    has_log = Path(f"{file}-wal").exists()
    with closing(
        sqlite3.connect(f"{file.absolute().as_uri()}?{'mode=ro' if has_log else 'immutable=1'}", uri=True)
    ) as db:
        db.execute("PRAGMA writable_schema = ON")  # opens a file that is shorter than its header says
        listed = db.execute("SELECT id, name, type FROM topics").fetchall()
        topics = {int(number): (name, kind) for number, name, kind in listed if wanted(name, kind)}
        blob = "CASE WHEN length(data) > ? THEN ? ELSE ifnull(CAST(data AS BLOB), x'') END"
        columns = f"topic_id, ifnull(CAST(timestamp AS INTEGER), 0), {blob}"  # even if damaged
        query = f"SELECT {columns} FROM messages WHERE +topic_id IN ({','.join(map(str, topics))})"
        for number, logged, data in db.execute(f"{query} ORDER BY id", (MAX_MESSAGE_BYTES, TOO_LARGE)):
            yield Message(*topics[number], logged, data)
    with file.open("rb") as stream:
        header = stream.read(32)
    page_size, pages = int.from_bytes(header[16:18], "big"), int.from_bytes(header[28:32], "big")
    if not has_log and file.stat().st_size < page_size * pages:
        raise EOFError


def _ros1(file: Path, wanted: Wanted) -> Iterator[Message]:
    reader = rosbag1.Reader(file)
    try:
        reader.open()
    except rosbag1.ReaderError as error:
        raise RoseError(
            f"{file.name}: {str(error).rstrip('.')}; for a ROS 1 bag that was cut off, run `rosbag reindex` on it first"
        ) from None
    with closing(reader):
        reader.chunks = {place: chunk._replace(decompressor=_ros1_chunk) for place, chunk in reader.chunks.items()}
        if connections := [each for each in reader.connections if wanted(each.topic, each.msgtype)]:
            for connection, logged, data in reader.messages(connections):
                yield Message(connection.topic, connection.msgtype, logged, data, ros1=True)


def _ros1_chunk(data: bytes) -> bytes:
    """Unpacks up to a message that is too large. Recorders close a chunk after any large one, so it is the last."""
    if not (packing := ROS1_PACKINGS.get(data[:3])):
        return data
    stream, plain = UNPACKERS[packing](io.BytesIO(data)), io.BytesIO()
    while head := stream.read(4):  # each record's header and data, in turn, follow their lengths
        length = int.from_bytes(head, "little")
        if plain.tell() + length > MAX_MESSAGE_BYTES:
            plain.write(len(TOO_LARGE).to_bytes(4, "little") + TOO_LARGE)
            break
        plain.writelines((head, stream.read(length)))
    return plain.getvalue()
