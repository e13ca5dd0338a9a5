"""Recording from cameras that do not wait. No ROS in here: frames in, clips and alerts out."""
