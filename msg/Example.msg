# One view of a taught object, or one look-alike that is not it.
bool rejected
string match_id                      # empty for a photo
builtin_interfaces/Time taught       # zero if that was not noted
sensor_msgs/CompressedImage picture
bool sketch                          # the picture is only the colours that the features hold, since no pixels are kept
