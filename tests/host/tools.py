SMALL = {"topology": "ring:3", "loss": 0.1, "step": 0.1, "iterations": 20}


def limited(option):
    """What to put before a command, for it to run under this option of `ulimit`."""
    return "sh", "-c", f'ulimit {option} && exec "$@"', "sh"
