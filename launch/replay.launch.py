"""Both nodes on a replayed bag, in its own time: ros2 launch rose_ros replay.launch.py bag:=BAG cameras:=TOPIC"""

from pathlib import Path

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, ExecuteProcess, IncludeLaunchDescription, RegisterEventHandler
from launch.event_handlers import OnProcessIO
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch.substitutions import LaunchConfiguration


def generate_launch_description():
    # The delay lets the recorder find the topics before the first message.
    play = ["ros2", "bag", "play", LaunchConfiguration("bag"), "--clock", "--delay", "2"]
    waiting = [ExecuteProcess(cmd=play, output="screen")]

    def play_once_ready(output):
        return waiting.pop() if waiting and b"the recorder node is ready" in output.text else None

    return LaunchDescription(
        [
            DeclareLaunchArgument("bag", description="A ROS 2 bag."),
            DeclareLaunchArgument("memory", default_value="~/.ros/rose-replay", description="The memory's folder."),
            RegisterEventHandler(OnProcessIO(on_stdout=play_once_ready, on_stderr=play_once_ready)),
            IncludeLaunchDescription(
                PythonLaunchDescriptionSource(str(Path(__file__).with_name("rose.launch.py"))),
                launch_arguments={"use_sim_time": "true"}.items(),
            ),
        ]
    )
