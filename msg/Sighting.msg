# A watched object has come into view.
string object_name
string camera
float32 confidence                   # 0 to 1
builtin_interfaces/Time stamp
builtin_interfaces/Time last_seen    # the view stayed the same until then
sensor_msgs/RegionOfInterest roi     # in the pixels of the source frame
uint32 image_width                   # of the source frame
uint32 image_height
bool has_pose                        # false: `pose` means nothing
geometry_msgs/PoseStamped pose       # the camera at `stamp`, or the base where the camera is not in TF
bool has_goal                        # false: `goal` means nothing
geometry_msgs/PoseStamped goal       # on the floor, facing the object: near it, or without a position where the base stood
bool has_position                    # false: `position` means nothing
geometry_msgs/PointStamped position  # of the object
float32 position_error               # metres
string run                           # poses compare only within one frame and run
sensor_msgs/CompressedImage picture  # the whole frame, upright and scaled down; no data when pictures are off
uint16 picture_rotation              # degrees clockwise by which `picture` was turned upright; `roi` is not turned
