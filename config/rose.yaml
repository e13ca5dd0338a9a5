# Parameters of both nodes, at their defaults. Copy this file and pass it as config:=FILE.
# docs/settings.md has the ranges, and the few that are not listed here.
/**:
  ros__parameters:
    # Image topics: raw, compressed or video. Usually given to the launch file as cameras:=...
    # cameras: [/camera/image_raw]

    # The memory's folder. By default ~/.ros/rose, and in another namespace a folder named after it.
    # memory: /data/rose

    rotation: ""          # "90", "180" or "270" degrees clockwise, for a rolled camera that TF does not show as one
    clip_seconds: 30.0    # the longest clip
    detail: 1.0           # zooming in on small objects; 0 is cheapest, 2 reaches further
    pictures: true        # false: no pixels reach the disk
    min_confidence: 0.7   # what counts as seen; higher gives fewer false alarms and more misses

    map_frame: map        # poses are kept in this frame where TF reaches it
    map_name: ""          # name a saved map, so that poses on it compare across restarts
    base_frame: base_link
    pose_topic: ""        # a pose or odometry topic to use in place of TF
    depth: true           # read the camera's depth topic, for objects' positions
    depth_topic: ""       # for one that has none of the usual names
    standoff: 0.7         # metres from a goal to the object

    # The memory keeps these two once they are given. A new one starts with the values below.
    # budget_mb: 2000.0   # repeated footage goes first, then the oldest
    # min_free_mb: 200.0  # disk left for others
    max_age_days: 0.0     # 0: no limit

    threads: 1            # for each node
    device: auto          # auto, cpu or cuda
    weights: ""           # a folder written by `rose weights`, for a robot with no network
