"""Views of what runs recorded."""
