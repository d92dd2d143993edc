"""Where the library is, from this folder. The installation writes the module."""

LIBRARY: str
