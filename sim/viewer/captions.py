"""Labels in the PyBullet window.

Changing a text waits for the window's thread, but moving a body does not. So each text rides on a
body too small to see, and few texts are rewritten per picture, the stalest first.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .picture import TEXT, Array, Colour, Label

OUT_OF_SIGHT = (0.0, 0.0, -100.0)
_WRITES_PER_PICTURE = 2
_LINE_PX = 21
_CHARACTER_PX = 8.0


@dataclass
class _Caption:
    body: int
    item: int | None = None
    shown: tuple[str, Colour] | None = None
    stale_pictures: int = 0


class Captions:
    """`call` runs a PyBullet function on the window's client, and `add_item` one that adds."""

    def __init__(
        self, call: Callable[..., Any], add_item: Callable[..., int], sphere_type: int
    ) -> None:
        self._call, self._add_item = call, add_item
        self._speck = call("createVisualShape", sphere_type, radius=1e-5)
        self._captions: dict[tuple[int, int], _Caption] = {}

    def show(self, labels: Sequence[Label], view: Array, focal_px: float) -> None:
        right, up = view[0, :3], view[1, :3]
        places = dict.fromkeys(self._captions, np.array(OUT_OF_SIGHT))
        wanted = dict.fromkeys(self._captions, ("", TEXT))
        for index, (lines, position, colour) in enumerate(labels):
            pixel_m = abs(view[2] @ (*position, 1)) / focal_px
            for row, text in enumerate(lines):
                above_px = _LINE_PX * (len(lines) - 1 - row)
                offset_px = above_px * up - _CHARACTER_PX * len(text) / 2 * right
                places[index, row] = position + pixel_m * offset_px
                wanted[index, row] = (text, TEXT if row else colour)
        for key, place in places.items():
            if key not in self._captions:
                body = self._call("createMultiBody", baseVisualShapeIndex=self._speck)
                self._captions[key] = _Caption(body)
                self._write(self._captions[key], *wanted[key])
            caption = self._captions[key]
            self._call("resetBasePositionAndOrientation", caption.body, place, (0, 0, 0, 1))
            caption.stale_pictures += caption.shown != wanted[key]
        stalest = sorted(self._captions.items(), key=lambda item: -item[1].stale_pictures)
        for key, caption in stalest[:_WRITES_PER_PICTURE]:
            if caption.stale_pictures:
                self._write(caption, *wanted[key])

    def _write(self, caption: _Caption, text: str, colour: Colour) -> None:
        caption.shown, caption.stale_pictures = (text, colour), 0
        letters = text.encode("ascii", "replace").decode()  # all that PyBullet's font has
        args = ("addUserDebugText", letters, (0, 0, 0), np.divide(colour, 255))
        options = {"textSize": 1.1, "parentObjectUniqueId": caption.body}
        if caption.item is None:
            caption.item = self._add_item(*args, **options)
        else:
            self._call(*args, **options, replaceItemUniqueId=caption.item)
