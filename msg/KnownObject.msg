string name
bool watched
