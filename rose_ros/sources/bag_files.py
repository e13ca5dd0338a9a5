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
from rose_ros.records import SECOND
from rose_ros.sources import schemas
from rose_ros.sources.sizes import LIMIT

TOO_LARGE = b"too large to read"  # stands in for the data of a message over MAX_MESSAGE_BYTES
UNPACKERS: dict[str, Callable[[io.BytesIO], Any]] = {"zstd": zstandard.open, "lz4": lz4.frame.open, "bz2": bz2.open}
ROS1_PACKINGS = {b"BZh": "bz2", b"\x04\x22\x4d": "lz4"}  # by a chunk's first bytes
MCAP_MESSAGE_FIELDS = 22  # bytes before the data
MCAP_CHUNK_FIELDS = 40  # bytes before the records, if they are not packed
MCAP_PACKING = slice(28, 32)  # among those, the length of the packing's name
STAMP_END = 12  # bytes into a message
BLOCK = 1 << 20  # bytes

Wanted = Callable[[str, str], bool]  # of a topic and its type


class Message(NamedTuple):
    topic: str
    type: str
    logged: int  # when the recorder got it
    data: bytes
    encoding: str = "cdr"
    schema: tuple[bytes, str] = (b"", "")  # with its name; only protobuf needs it

    @property
    def is_readable(self) -> bool:
        return self.encoding in ("cdr", "ros1", "json", "protobuf")

    @property
    def stamp(self) -> int:
        """Of a message that begins with a header; in ROS's own encodings, with no parsing. 0 if it is damaged."""
        with suppress(RoseError, struct.error, zstandard.ZstdError), schemas.checking():
            if self.encoding not in ("cdr", "ros1"):
                return nanoseconds(schemas.standard(self.parse()).header.stamp)
            head = zstandard.open(io.BytesIO(self.data)).read(STAMP_END) if self._is_packed else self.data
            # Four bytes come first: the kind of CDR, or the number in a ROS 1 header.
            start = 0 if self.encoding == "ros1" and self.type.startswith(schemas.FOXGLOVE) else 4
            big_endian = self.encoding == "cdr" and head[1:2] == b"\0"
            sec, nanosec = struct.unpack_from(">iI" if big_endian else "<iI", head, start)
            return 0 if head == TOO_LARGE else int(sec * SECOND + nanosec)
        return 0

    @property
    def after_stamp(self) -> bytes:
        """Equal for two messages that differ only in their stamps, where that shows without parsing."""
        return self.data[STAMP_END:] if self.encoding in ("cdr", "ros1") else self.data

    @property
    def _is_packed(self) -> bool:
        return self.encoding == "cdr" and self.data.startswith(zstandard.FRAME_HEADER)  # by rosbag2, each by itself

    def parse(self) -> Any:
        """Only well-known types are read, so a ROS bag needs no definitions of its own."""
        data, ros1 = self.data, self.encoding == "ros1"
        try:
            if (data := _unpack_message(data) if self._is_packed else data) != TOO_LARGE:
                if self.encoding == "json":
                    return schemas.parse_json(data)
                if self.encoding == "protobuf":
                    return schemas.protobuf_parser(*self.schema)(data)
                store = _typestore(ros1)
                return (store.deserialize_ros1 if ros1 else store.deserialize_cdr)(data, self.type)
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
    for name, fields in schemas.DEFINITIONS.items():
        store.register(get_types_from_msg(fields.replace(", ", "\n"), name))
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
    known: dict[int, tuple[bytes, str]] = {}  # schemas
    channels: dict[int, Message] = {}
    with _open(file) as stream:
        read_magic(ReadDataStream(stream))
        for record in _mcap_records(stream):
            if isinstance(record, mcap.records.Message):
                if channel := channels.get(record.channel_id):
                    yield channel._replace(logged=record.log_time, data=record.data)
            elif isinstance(record, mcap.records.Schema):
                known[record.id] = record.data, record.name
            elif isinstance(record, mcap.records.Channel):
                schema = known.get(record.schema_id, (b"", ""))
                if wanted(record.topic, kind := schemas.type_name(schema[1])):
                    channels[record.id] = Message(record.topic, kind, 0, b"", record.message_encoding or "cdr", schema)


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
                yield Message(connection.topic, connection.msgtype, logged, data, "ros1")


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
