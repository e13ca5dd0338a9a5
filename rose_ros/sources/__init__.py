"""Messages, photos, videos, image folders and bags in; photos and frames out."""
