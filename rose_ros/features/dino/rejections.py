"""Look-alikes that a user has said are not the object."""

from collections import defaultdict

from rose_ros.features.protocol import Query
from rose_ros.records import Arrays

PREFIX = "rejected/"  # a look-alike's arrays lie among the object's, named rejected/KEY/NAME


def from_arrays(arrays: Arrays) -> dict[str, Query]:
    found: dict[str, Arrays] = defaultdict(dict)
    for name, array in arrays.items():
        if name.startswith(PREFIX):
            key, _, field = name.removeprefix(PREFIX).partition("/")
            found[key][field] = array
    return {key: Query.from_arrays(fields) for key, fields in found.items()}


def to_arrays(rejected: dict[str, Query]) -> Arrays:
    return {f"{PREFIX}{key}/{name}": array for key, one in rejected.items() for name, array in one.to_arrays().items()}
