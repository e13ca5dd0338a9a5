"""ROS parameters, made from the settings' one declaration."""

import re
from dataclasses import Field, fields
from typing import Any

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor
from rclpy.exceptions import ParameterException
from rclpy.node import Node

from rose_ros.errors import RoseError
from rose_ros.settings import Settings, refuse_misspelt


def read_settings(node: Node, *users: str) -> Settings:
    """Declares the settings that `users` read as read-only parameters, and checks their values."""
    given = node.get_parameters_by_prefix("")  # `runtime.run` has the node declare all that it was given
    refuse_misspelt(given)
    values = {}
    for entry in fields(Settings):
        if set(users) & set(entry.metadata["users"]):
            default = _default_memory(node.get_namespace()) if entry.name == "memory" else entry.default
            if entry.name in given:
                node.undeclare_parameter(entry.name)
            try:
                # ROS cannot tell the type of an empty list.
                declared = node.declare_parameter(entry.name, [""] if default == () else default, _describe(entry))
            except ParameterException as error:
                raise RoseError(" ".join(map(str, error.args))) from None
            values[entry.name] = _convert(entry.name, declared.value, default)
    return Settings(**values)


def _default_memory(namespace: str) -> str:
    """Robots in different namespaces on one machine get different folders."""
    return Settings.memory if namespace in ("/", "/rose") else Settings.memory + namespace.replace("/", "-")


def _describe(entry: "Field[Any]") -> ParameterDescriptor:
    # Dynamic, so that `clip_seconds:=5` and `cameras:=/camera/image_raw` mean what they say.
    descriptor = ParameterDescriptor(description=entry.metadata["about"], read_only=True, dynamic_typing=True)
    if choices := entry.metadata["choices"]:
        descriptor.additional_constraints = f"One of: {', '.join(filter(None, choices))}"
    if span := entry.metadata["span"]:
        if isinstance(entry.default, int):
            descriptor.integer_range = [IntegerRange(from_value=span[0], to_value=span[1], step=1)]
        else:
            descriptor.floating_point_range = [FloatingPointRange(from_value=span[0], to_value=span[1])]
    return descriptor


def _convert(name: str, value: Any, default: Any) -> Any:
    if value is None:  # not set, or an empty list in YAML
        return default
    if isinstance(default, tuple) and isinstance(value, str):
        return tuple(re.findall(r"""[^\s,\[\]'"]+""", value))
    if isinstance(default, tuple) and isinstance(value, list) and all(isinstance(item, str) for item in value):
        return tuple(filter(None, value))
    kind: Any = float if default is None else type(default)
    if type(value) is kind or (type(value) is int and kind in (float, str)):
        return kind(value)
    words = {bool: "true or false", int: "a whole number", float: "a number", str: "text", tuple: "a list of topics"}
    raise RoseError(f"{name} is {value!r}; it must be {words[kind]}")
