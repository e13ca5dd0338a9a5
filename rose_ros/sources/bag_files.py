"""The messages in one file of a bag, in the order written.

MCAP and SQLite files are read from the front, with no use of an index, a summary or `metadata.yaml`.
A file that was cut off is therefore read like any other, up to the cut.
"""

import io
import shutil
import sqlite3
import struct
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any, NamedTuple

import mcap.records
import zstandard
from mcap.data_stream import ReadDataStream
from mcap.opcode import Opcode
from mcap.stream_reader import StreamReader, breakup_chunk, read_magic
from rosbags import rosbag1
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from rose_ros.errors import RoseError

TF_TYPES = ("tf2_msgs/msg/TFMessage", "tf/msg/tfMessage")

Wanted = Callable[[str, str], bool]  # of a topic and its type


class Message(NamedTuple):
    topic: str
    type: str
    logged: int  # when the recorder got it
    data: bytes
    ros1: bool = False

    def parse(self) -> Any:
        """Only standard types are read, so a bag needs no definitions of its own."""
        store, data = _typestore(self.ros1), self.data
        try:
            if self.ros1:
                return store.deserialize_ros1(data, self.type)
            if data.startswith(zstandard.FRAME_HEADER):  # rosbag2's compression of each message
                data = zstandard.ZstdDecompressor().decompressobj().decompress(data)
            return store.deserialize_cdr(data, self.type)
        except Exception:  # the generated parsers raise whatever their first bad offset causes
            raise RoseError(f"a message of {len(data)} bytes is not a whole {self.type}") from None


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


def _mcap(file: Path, wanted: Wanted) -> Iterator[Message]:
    types: dict[int, str] = {}
    channels: dict[int, tuple[str, str, bool]] = {}
    with _open(file) as stream:
        for record in _mcap_records(stream):
            if isinstance(record, mcap.records.Message):
                if channel := channels.get(record.channel_id):
                    yield Message(channel[0], channel[1], record.log_time, record.data, channel[2])
            elif isinstance(record, mcap.records.Schema):
                package, _, name = record.name.replace("/msg/", "/").partition("/")  # ROS 1 has no "msg"
                types[record.id] = f"{package}/msg/{name}"
            elif isinstance(record, mcap.records.Channel) and wanted(record.topic, types.get(record.schema_id, "")):
                channels[record.id] = record.topic, types.get(record.schema_id, ""), record.message_encoding == "ros1"


def _mcap_records(stream: IO[bytes]) -> Iterator[object]:
    """Takes one outer record at a time, since mcap's own reader drops all of the chunk that holds a cut."""
    read_magic(ReadDataStream(stream))
    while True:
        opcode, length = struct.unpack("<BQ", head := stream.read(9))
        body = stream.read(length)
        if opcode == Opcode.FOOTER:
            return
        if opcode == Opcode.CHUNK:
            chunk = mcap.records.Chunk.read(ReadDataStream(io.BytesIO(body)))
            if len(body) < length and not chunk.compression:
                yield from StreamReader(io.BytesIO(chunk.data), skip_magic=True).records
            yield from breakup_chunk(chunk, validate_crc=True)
        elif opcode in (Opcode.SCHEMA, Opcode.CHANNEL, Opcode.MESSAGE):
            yield next(StreamReader(io.BytesIO(head + body), skip_magic=True).records)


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
        columns = "topic_id, ifnull(CAST(timestamp AS INTEGER), 0), ifnull(CAST(data AS BLOB), x'')"  # even if damaged
        query = f"SELECT {columns} FROM messages WHERE +topic_id IN ({','.join(map(str, topics))})"
        for number, logged, data in db.execute(f"{query} ORDER BY id"):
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
        if connections := [each for each in reader.connections if wanted(each.topic, each.msgtype)]:
            for connection, logged, data in reader.messages(connections):
                yield Message(connection.topic, connection.msgtype, logged, data, ros1=True)
