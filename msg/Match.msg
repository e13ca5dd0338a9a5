# One clip's part of an answer.
string id                            # for the services teach and reject; empty without a sighting
Clip clip
float32 error                        # reconstruction error; lower is more alike
float32 confidence                   # 0 to 1
bool seen
bool checked                         # it got a second look; without one it is never `seen`

# The best sighting in the clip. Without one, all of it is zero.
bool has_sighting
builtin_interfaces/Time stamp
builtin_interfaces/Time last_seen    # the view stayed the same until then
sensor_msgs/RegionOfInterest roi     # in the pixels of the source frame
uint32 image_width                   # of the source frame
uint32 image_height
bool has_pose                        # false: `pose` means nothing
geometry_msgs/PoseStamped pose       # the camera at `stamp`, or the base where the camera is not in TF
bool has_goal                        # false: `goal` means nothing, or is from a run that no longer holds
geometry_msgs/PoseStamped goal       # on the floor, facing the object: near it, or without a position where the base stood
bool has_position                    # false: `position` means nothing
geometry_msgs/PointStamped position  # of the object
float32 position_error               # metres
string run                           # poses compare only within one frame and run
sensor_msgs/CompressedImage picture  # the whole frame, upright and scaled down; no data when pictures are off
uint16 picture_rotation              # degrees clockwise by which `picture` was turned upright; `roi` is not turned
