"""Trains and runs neural networks described by Darknet .cfg files."""

from ._native import *
from ._native import version
from .errors import *
from .layers import *
from .results import *

__version__ = version()
