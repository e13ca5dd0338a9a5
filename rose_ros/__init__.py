"""A robot's visual memory."""
