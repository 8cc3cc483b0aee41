"""Matplotlib's axes cannot cross to another process, so the whole picture is made beside the hook."""

import io
import logging
import warnings
from collections.abc import Callable


def picture(draw: Callable[..., object], instance: object, solution: object) -> bytes:
    """Draw a bitmap, because its size does not grow with the instance."""
    logging.getLogger("matplotlib").setLevel(logging.ERROR)  # it talks about its font cache
    from matplotlib.figure import Figure

    figure, image = Figure(figsize=(6, 4.5), dpi=150), io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        draw(figure.add_subplot(), instance, solution)
        figure.savefig(
            image, format="png", transparent=True, bbox_inches="tight", metadata={"Software": None}
        )
    return image.getvalue()
