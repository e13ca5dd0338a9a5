"""The time of questions in words through the service and the command, and the search node's size, beside one pass.

usage: python benchmarks/words.py MEMORY PHOTO PHRASE...

The photo is asked first, for the node's size before any words.
"""

import resource
import statistics
import subprocess
import sys

from rig import Rig, cpu_seconds, resident_mb
from service_calls import pytorch_pass_ms

from rose_ros.search.views import load_views


def main(memory, photo, *phrases):
    one = pytorch_pass_ms()
    print(f"A pass: {one:.0f} ms")
    with Rig() as rig:
        node = rig.start("search", memory=memory).process

        def cpu_ms(**request):
            began = cpu_seconds(node)
            verdict = rig.client.search(**request).verdict
            return 1000 * (cpu_seconds(node) - began), verdict

        cpu_ms(photos=load_views(photo))
        print(f"Resident after a photo: {resident_mb(node):.0f} MB; the first phrase: {cpu_ms(text='a box')[0]:.0f} ms")
        for latest in False, True:
            times, verdicts = zip(*(cpu_ms(text=text, latest=latest) for text in phrases), strict=True)
            usual, most = statistics.median(times), max(times)
            print(f"latest={latest}: {usual:.0f} ms, {usual / one:.1f} passes, at most {most / one:.1f};", *verdicts)
        print(f"Resident after words: {resident_mb(node):.0f} MB")
    began = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    command = [sys.executable, "-m", "rose_ros.cli", "search", "--memory", memory, "--text", phrases[0]]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    print(f"The command, from its start: {sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - began:.1f} s")


if __name__ == "__main__":
    main(*sys.argv[1:])
