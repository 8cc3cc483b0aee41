"""Where images and compile caches are kept between runs."""

from nightloop.config.cache import cache_folder

__all__ = ["cache_folder"]
