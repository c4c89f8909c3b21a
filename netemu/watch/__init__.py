"""The live page: a small web server that shows a run folder as it grows.

It learns of a run only from its folder, and acts on it only as `netemu inject` does. So a run never
waits for a browser, and does the same work whether or not it is watched.
"""
