# A stretch of one camera's stream.
string id
string source                        # the topic, file or bag
builtin_interfaces/Time start
builtin_interfaces/Time end
builtin_interfaces/Time held_until   # at least `end`: a parked camera showed the same view until then
string camera                        # the topic, live or in a bag; empty for a video
string robot
bool open                            # still being recorded
