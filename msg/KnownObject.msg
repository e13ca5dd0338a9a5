string name
bool watched
bool streamed
