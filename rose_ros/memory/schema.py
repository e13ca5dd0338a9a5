"""The tables of `memory.db`. docs/memory.md describes them; any change here needs a new FORMAT and an upgrade."""

FORMAT = 3
APPLICATION_ID = int.from_bytes(b"ROSE", "big")

# Large values have tables of their own, so that a filter over all clips reads few pages.
SCHEMA = (
    "CREATE TABLE meta (key TEXT PRIMARY KEY, value) WITHOUT ROWID",
    "INSERT INTO meta VALUES ('uid', lower(hex(randomblob(8)))), ('changes', 0)",
    """CREATE TABLE clips (
        number INTEGER PRIMARY KEY, revision INTEGER NOT NULL UNIQUE, recorded INTEGER, bytes INTEGER,
        id TEXT NOT NULL UNIQUE, source TEXT, start INTEGER, end INTEGER, held_until INTEGER,
        camera TEXT, robot TEXT, origin INTEGER, open INTEGER)""",
    "CREATE INDEX clips_by_time ON clips (held_until, start)",
    "CREATE TABLE contents (number INTEGER PRIMARY KEY, checksum INTEGER, keyframes BLOB, arrays BLOB)",
    """CREATE TABLE pictures (
        number INTEGER, first INTEGER, count INTEGER, checksum INTEGER, data BLOB, UNIQUE (number, first))""",
    """CREATE TABLE places (
        number INTEGER, frame TEXT, run TEXT, min_x REAL, max_x REAL, min_y REAL, max_y REAL,
        PRIMARY KEY (number, frame, run)) WITHOUT ROWID""",
    """CREATE TABLE objects (
        key TEXT PRIMARY KEY, name TEXT, watched INTEGER, checksum INTEGER, arrays BLOB)""",
    f"PRAGMA application_id = {APPLICATION_ID}",
)

# What each later format adds. `{kind}` is TEMP for reading a memory of an earlier one, which only a write upgrades.
FORMAT_2 = (
    "CREATE {kind} TABLE holes (number INTEGER, start INTEGER, end INTEGER, PRIMARY KEY (number, start)) WITHOUT ROWID",
    "CREATE {kind} TABLE aliases (number INTEGER, source TEXT, PRIMARY KEY (number, source)) WITHOUT ROWID",
    "CREATE {kind} TABLE forgotten (id TEXT PRIMARY KEY) WITHOUT ROWID",
    "CREATE {kind} TABLE erasures (number INTEGER PRIMARY KEY, asked REAL, scope TEXT)",
)
FORMAT_3 = (
    """CREATE {kind} TABLE reviews (
        number INTEGER PRIMARY KEY, least REAL, kept REAL, wipes INTEGER, witnessed INTEGER, due INTEGER,
        novelty BLOB, UNIQUE (least, number))""",
)
STEPS = SCHEMA, FORMAT_2, FORMAT_3  # from each format to the next
