"""The recorder's CPU and resident memory beside a bare subscriber's, with cameras at 30 fps and /tf at 100 Hz.

    python benchmarks/node_load.py VIDEO [CASE...] [--seconds 30]

Each of VIDEO's frames is repeated to make 30 fps. A moving camera is shown a cup for one second, which is then
searched for. CPU is in percent of one core, from the process's own times. The delay is the longest from a
keyframe's stamp until a search could find it. Each case takes about 50 s.
"""

import argparse
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from subprocess import PIPE

import cv2
import numpy as np
from geometry_msgs.msg import TransformStamped
from rig import Rig, cpu_seconds, resident_mb

from rose_ros.demo import footage
from rose_ros.demo.__main__ import own_footage
from rose_ros.memory import Memory
from rose_ros.nodes.messages import time_message
from rose_ros.nodes.player import Player
from rose_ros.nodes.transforms import TFMessage
from rose_ros.records import SECOND, Photo

FPS = 30
WARM_UP_S = 3
CONTROL_S = 5  # with the bare subscriber alone
CASES = {  # size, topics
    "moving": ((640, 480), ["/camera"]),
    "parked": ((640, 480), ["/camera"]),
    "1080p": ((1920, 1080), ["/camera"]),
    "jpeg": ((640, 480), ["/camera/compressed"]),
    "720p-jpeg": ((1280, 720), ["/camera/compressed"]),
    "four": ((640, 480), [f"/camera{index}" for index in range(4)]),
}
BARE = """
import sys, threading, rclpy
from sensor_msgs.msg import CompressedImage, Image
rclpy.init()
node, frames = rclpy.create_node("bare"), []
for topic in sys.argv[1:]:
    node.create_subscription(CompressedImage if "compressed" in topic else Image, topic, lambda _: frames.append(1), 5)
threading.Thread(target=rclpy.spin, args=(node,), daemon=True).start()
for _ in sys.stdin:
    print(len(frames), flush=True)
    frames.clear()
"""


def film(case, video, seconds, encode):
    """One message for each tick."""
    size, count = CASES[case][0], round((WARM_UP_S + seconds) * FPS)
    offsets, images = zip(*own_footage(video, count / FPS), strict=True)
    if case == "parked":
        noise = np.random.default_rng(0).normal(0, 3, (16, size[1], size[0], 3))
        noisy = [encode((cv2.resize(images[0], size) + one).clip(0, 255).astype(np.uint8)) for one in noise]
        return [noisy[tick % len(noisy)] for tick in range(count)]
    shown = [0 <= offset - WARM_UP_S - seconds / 2 < 1 for offset in offsets]
    box = tuple(round(size[1] / 480 * value) for value in (380, 240, 180, 165))
    frames = (cv2.resize(image, size) for image in images)
    messages = [encode(footage.place(f, "cup", box) if cup else f) for f, cup in zip(frames, shown, strict=True)]
    return [messages[np.searchsorted(offsets, tick / FPS + 1e-6) - 1] for tick in range(count)]


def publish_tf(node, done):
    publisher, began = node.create_publisher(TFMessage, "/tf", 100), time.monotonic()
    links = [TransformStamped(child_frame_id=child) for child in ("odom", "base_link", "camera_optical")]
    for link, parent in zip(links, ("map", "odom", "base_link"), strict=True):
        link.header.frame_id = parent
    while not done.wait(0.01 - (time.monotonic() - began) % 0.01):
        for link in links:
            link.header.stamp = time_message(time.time_ns())
        publisher.publish(TFMessage(transforms=links))


def time_keyframes(memory, done, delays):
    while not done.wait(0.1):
        for clip in memory.clips(limit=8):
            for keyframe in memory.keyframes(clip.id):
                delays.setdefault((clip.id, keyframe.stamp), (time.time_ns() - keyframe.stamp) / SECOND)


def share_received(bare, sent):
    """In percent, since the last call."""
    time.sleep(0.5)
    print(file=bare.stdin, flush=True)
    return 100 * int(bare.stdout.readline()) / sent


def measure(case, video, seconds):
    topics = CASES[case][1]
    with Rig() as rig:
        bare = subprocess.Popen([sys.executable, "-c", BARE, *topics], stdin=PIPE, stdout=PIPE, text=True)
        rig.callback(bare.kill)
        players = [Player(rig.client.node, topic).wait_for_subscriber() for topic in topics]
        messages = film(case, video, seconds, players[0].encode)
        began = time.monotonic()
        for tick, message in enumerate(control := messages[: CONTROL_S * FPS]):
            time.sleep(max(0, began + tick / FPS - time.monotonic()))
            for player in players:
                player.send(message, 0)
        alone = share_received(bare, len(control) * len(topics))

        recorder, done = rig.start("recorder", cameras=topics), threading.Event()
        while any(player.publisher.get_subscription_count() < 2 for player in players):
            time.sleep(0.1)
        delays, pool = {}, rig.enter_context(ThreadPoolExecutor())
        rig.callback(done.set)
        jobs = (
            pool.submit(publish_tf, rig.client.node, done),
            pool.submit(time_keyframes, Memory(rig.memory), done, delays),
        )
        start, began = time.time_ns(), time.monotonic()
        for tick, message in enumerate(messages):
            time.sleep(max(0, began + tick / FPS - time.monotonic()))
            if tick == WARM_UP_S * FPS:
                before = np.array([cpu_seconds(recorder.process), cpu_seconds(bare), time.monotonic()])
            for player in players:
                player.send(message, start + tick * SECOND // FPS)
        used = np.array([cpu_seconds(recorder.process), cpu_seconds(bare), time.monotonic()]) - before
        memory = resident_mb(recorder.process)
        done.set()
        for job in jobs:
            job.result()
        recorder.stop()
        received = share_received(bare, len(messages) * len(topics))
        dropped = sum(int(rig.camera(topic)["keyframes_dropped"]) for topic in topics)
        assert rig.camera(topics[0])["pose_frame"] == "map", "the recorder did not follow /tf"
        found = "-"
        if case != "parked":
            rig.start("search")
            answer = rig.client.search([Photo(footage.thing("cup"))])
            at = (answer.matches[0].sighting.stamp - start) / SECOND - WARM_UP_S - seconds / 2
            found = "yes" if answer.seen and -0.25 <= at < 1.25 else "no"
        print(
            f"| {case} | {100 * used[0] / seconds:.1f} | {100 * used[1] / seconds:.1f} | {memory:.0f} | {dropped} | "
            f"{FPS * seconds / used[2]:.1f} | {alone:.0f}, {received:.0f} | {max(delays.values()):.1f} | {found} |",
            flush=True,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"{', '.join(CASES)}; by default all")
    parser.add_argument("--seconds", type=float, default=30)
    options = parser.parse_args()
    print("| Case | Recorder % | Bare % | MB | Dropped | Sent fps | Bare got %, alone first | Delay s | Cup seen |")
    print("|---" * 9 + "|")
    for case in options.cases or CASES:
        measure(case, options.video, options.seconds)


if __name__ == "__main__":
    main()
