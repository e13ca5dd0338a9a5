"""A split's clips played in real time as a JPEG camera to the real nodes; then a call to /rose/search for each photo
of an object that is never wider than a share of the frame.

usage: python benchmarks/live_split.py SPLIT [SHARE]
"""

import sys
import time
from dataclasses import replace

from rig import Rig
from std_srvs.srv import Trigger
from trials import read_video, report

from rose_ros.bench.split import load_split
from rose_ros.cli.answers import answer_json
from rose_ros.nodes.player import Player
from rose_ros.records import SECOND
from rose_ros.sources.photos import load_photo

CAMERA = "/camera/compressed"


def main(folder, share=0.05):
    split, starts, widths = load_split(folder), {}, {}
    with Rig() as rig:
        rig.start("recorder", cameras=[CAMERA])
        rig.start("search")
        player = Player(rig.client.node, CAMERA).wait_for_subscriber()
        for path in split.clips:
            frames = read_video(path)
            widths[path.name] = frames[0].shape[1]
            starts[path.name] = player.play((n / split.fps, frame) for n, frame in enumerate(frames))
            time.sleep(0.3)
            rig.client.call(Trigger, "recorder/split", Trigger.Request())
        time.sleep(5)
        print(*(f"{key} {rig.camera(CAMERA)[key]}" for key in ("frames", "keyframes", "keyframes_dropped")), sep=", ")

        def widest(question):
            return max(
                (one.box[2] / widths[name] for name, shown in question.shown.items() for one in shown), default=1
            )

        questions, results = [one for one in split.questions if widest(one) < float(share)], []
        for question in questions:
            answer = rig.client.search([load_photo(question.photo)], top_k=len(starts))
            results.append(result := answer_json(question.photo.name, answer))
            for match in result["matches"]:
                start, name = max((start, name) for name, start in starts.items() if start / SECOND <= match["end"])
                match.update(source=name, offset_s=match["stamp"] - start / SECOND)
    report(f"{len(questions)} photos", replace(split, questions=questions), results)
    print("seen:", *(result["query"] for result in results if result["seen"]))


if __name__ == "__main__":
    main(*sys.argv[1:])
