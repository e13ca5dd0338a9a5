"""Both nodes, for a live robot: ros2 launch rose_ros rose.launch.py cameras:=/camera/image_raw"""

from dataclasses import fields
from pathlib import Path

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from rose_ros.settings import Settings, refuse_misspelt

CONFIG = Path(__file__).parents[1] / "config" / "rose.yaml"


def nodes(context):
    given = context.launch_configurations
    named = [name for name, value in given.items() if value]
    refuse_misspelt(named, excused=named)  # an including file's `camera` may well stand beside `cameras`
    # Only what was given overrides the file. Text stays text, even if it reads as a number.
    overrides = {
        entry.name: ParameterValue(
            LaunchConfiguration(entry.name), value_type=str if isinstance(entry.default, (str, tuple)) else None
        )
        for entry in fields(Settings)
        if given[entry.name]
    }
    if given["use_sim_time"]:
        overrides["use_sim_time"] = ParameterValue(LaunchConfiguration("use_sim_time"), value_type=bool)
    config = Path(given["config"]).expanduser()
    if not config.is_file():  # launch_ros would only warn, and the nodes would run on the defaults
        raise FileNotFoundError(f"config is {config}, which is not a file")
    return [
        Node(
            package="rose_ros",
            executable=executable,
            # With a name, the overrides stand apart from the file's `/**`. There, rcl would keep 500 over 2.5.
            name=executable,
            namespace=given["namespace"],
            parameters=[config, overrides],
            remappings=[("/tf", given["tf"]), ("/tf_static", f"{given['tf']}_static")],
            output="screen",
            respawn=True,
            respawn_delay=10.0,
        )
        for executable in ("recorder", "search")
    ]


def generate_launch_description():
    return LaunchDescription(
        [
            DeclareLaunchArgument("namespace", default_value="rose"),
            DeclareLaunchArgument("config", default_value=str(CONFIG), description="A file of parameters."),
            DeclareLaunchArgument(
                "tf", default_value="/tf", description="The TF topic; `_static` is added for the other."
            ),
            DeclareLaunchArgument("use_sim_time", default_value=""),
            *(
                DeclareLaunchArgument(e.name, default_value="", description=e.metadata["about"])
                for e in fields(Settings)
            ),
            OpaqueFunction(function=nodes),
        ]
    )
