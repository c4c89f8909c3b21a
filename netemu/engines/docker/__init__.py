"""Containers: the image, the compose file and the Docker client."""
