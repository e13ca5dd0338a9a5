# All the sightings of an object at one position.
geometry_msgs/PointStamped position  # stamped when it was last seen
float32 position_error               # metres
string run                           # positions compare only within one frame and run
builtin_interfaces/Time first_seen
builtin_interfaces/Time last_seen
bool has_goal                        # false: the run no longer holds
geometry_msgs/PoseStamped goal       # on the floor near the object, facing it
bool gone                            # the robot has since had a clear view of the place, and it was empty
builtin_interfaces/Time gone_since
