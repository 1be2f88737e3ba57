"""The browser interface: server-rendered pages over the same API as the commands."""
