"""The HTTP server and its pages. They need the extra `server`."""
