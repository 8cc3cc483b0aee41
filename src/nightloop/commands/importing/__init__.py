"""Making a problem from a task that was written for OpenEvolve, ShinkaEvolve or SkyDiscover."""

from nightloop.commands.importing.importer import Imported, import_task

__all__ = ["Imported", "import_task"]
