"""`python -m netemu.engines.docker TAG` builds the node image under a name of one's choice."""

import sys
from contextlib import closing

from netemu.engines.docker.image import node_image
from netemu.engines.docker.project import Project

with closing(Project()) as project:
    project.build(node_image(), sys.argv[1])
