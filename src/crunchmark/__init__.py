"""How fast a machine computes, what that costs, and whether it has changed. See `crunchmark.api`."""

__version__ = "0.1.5"
