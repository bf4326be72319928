"""Git-backed memory for AI agents, in which every fact shows its evidence."""

from .api import DiffMemory, create_memory_interface
from .client import AsyncClient, Client
from .errors import DiffMemError

__all__ = ["AsyncClient", "Client", "DiffMemError", "DiffMemory", "create_memory_interface"]
