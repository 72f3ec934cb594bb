"""The PyBullet window. It has its own client, which simulates nothing and only draws."""

import itertools
import os
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, Self

import numpy as np

from ..errors import WindwardError
from .captions import OUT_OF_SIGHT, Captions
from .display import require_display
from .picture import CAMERA_PITCH_DEG, FLOOR, SKY, Array, Lines, Mesh, Picture

_RAISED = np.array([0.0, 0.0, 1.5])
"""The scene stands this high, so that its floor hides PyBullet's own grid and axes."""
_LEVEL = np.array([0.0, 0.0, 0.0, 1.0])
_SIZE_PX = (1280, 760)
_PANELS_PX = (500, 240)
"""How much of the window's width and height PyBullet's panels cover."""

_Line = tuple[tuple[float, ...], tuple[float, ...], tuple[float, ...], float]
"""Start, end, colour and width: the arguments of `addUserDebugLine`."""


class WindowClosed(Exception):
    """The user closed the window."""


@contextmanager
def _quiet_stdout() -> Iterator[None]:
    """Keep PyBullet's C code from printing a page about threads and OpenGL."""
    kept = os.dup(1)
    with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
        os.dup2(nowhere.fileno(), 1)
    try:
        yield
    finally:
        os.dup2(kept, 1)
        os.close(kept)


def _quaternion(rotation: Array) -> Array:
    """Return the xyzw quaternion of a rotation matrix."""
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = rotation
    products = (
        np.array(  # four times q q^T, whose largest row is the best-conditioned multiple of q
            [
                [1 + xx - yy - zz, xy + yx, xz + zx, zy - yz],
                [xy + yx, 1 - xx + yy - zz, yz + zy, xz - zx],
                [xz + zx, yz + zy, 1 - xx - yy + zz, yx - xy],
                [zy - yz, xz - zx, yx - xy, 1 + xx + yy + zz],
            ]
        )
    )
    row = products[products.diagonal().argmax()]
    return np.asarray(row / np.linalg.norm(row))


def _each_line(groups: Sequence[Lines]) -> Iterator[_Line]:
    for ends, colours, width_px in groups:
        for (start, end), colour in zip(
            (ends + _RAISED).tolist(), (colours / 255).tolist(), strict=True
        ):
            yield tuple(start), tuple(end), tuple(colour), width_px


class Window:
    """Shows pictures. Any call raises `WindowClosed` once the user has closed it."""

    def __init__(self, backdrop: Sequence[Lines], panels: bool) -> None:
        require_display()
        import pybullet

        self._pybullet = pybullet
        self._panels = panels
        sky = zip(("red", "green", "blue"), SKY, strict=True)
        options = " ".join(f"--background_color_{name}={value / 255}" for name, value in sky)
        try:
            with _quiet_stdout():
                self._client = pybullet.connect(
                    pybullet.GUI, options=f"--width={_SIZE_PX[0]} --height={_SIZE_PX[1]} {options}"
                )
        except pybullet.error as error:
            raise WindwardError(f"cannot open the window: {error}") from None
        self._bodies: dict[Mesh, int] = {}
        self._lines: dict[_Line, int] = {}
        self._spare_lines: list[int] = []
        self._item_numbers = itertools.count()
        self._captions = Captions(self.call, self.add_item, pybullet.GEOM_SPHERE)
        self._zoom = 1.0
        self._distances_set_m = deque([1.0], maxlen=8)
        self._is_built = False
        self._switch(
            RENDERING=False
        )  # until the first picture: each new item would wait for a frame
        self._switch(GUI=panels, RGB_BUFFER_PREVIEW=False, DEPTH_BUFFER_PREVIEW=False)
        self._switch(SEGMENTATION_MARK_PREVIEW=False, MOUSE_PICKING=False, SHADOWS=False)
        self.call("resetDebugVisualizerCamera", 1, 0, CAMERA_PITCH_DEG, _RAISED)
        corners = np.array([[(-9, -9, 0), (9, -9, 0), (9, 9, 0), (-9, 9, 0)]]) - (0, 0, 0.01)
        self._move(self._new_body(Mesh(corners, FLOOR)), np.zeros(3), _LEVEL)
        for line in _each_line(backdrop):
            self.add_item("addUserDebugLine", *line)

    def call(self, name: str, *args: Any, **options: Any) -> Any:
        """Call a PyBullet function on this window's client."""
        try:
            return getattr(self._pybullet, name)(*args, **options, physicsClientId=self._client)
        except self._pybullet.error:
            if self._pybullet.isConnected(self._client):
                raise
            raise WindowClosed from None

    def add_item(self, name: str, *args: Any, **options: Any) -> int:
        """Add a line, text or slider, and return its number.

        PyBullet numbers them in order. Its own answer is not used: when its two threads race, it
        draws the item, but prints "User debug draw failed" and returns -1.
        """
        self.call(name, *args, **options)
        return next(self._item_numbers)

    def read_parameter(self, item: int) -> float:
        """Return a slider's value, or how often a button has been clicked."""
        return float(self.call("readUserDebugParameter", item))

    def space_pressed(self) -> bool:
        """Return whether the space bar was pressed since the last call."""
        state = self.call("getKeyboardEvents").get(ord(" "), 0)
        return bool(state & self._pybullet.KEY_WAS_RELEASED)  # a quick tap leaves no other trace

    def show(self, picture: Picture) -> None:
        self._show_lines(set(_each_line(picture.lines)))
        for mesh, position, rotation in picture.solids:
            if mesh not in self._bodies:
                self._bodies[mesh] = self._new_body(mesh)
            self._move(self._bodies[mesh], position, _quaternion(rotation))
        for mesh in self._bodies.keys() - {solid.mesh for solid in picture.solids}:
            self._move(self._bodies[mesh], np.array(OUT_OF_SIGHT), _LEVEL)
        view, focal_px = self._follow(picture)
        raised = [
            label._replace(position_world=label.position_world + _RAISED)
            for label in picture.labels
        ]
        self._captions.show(raised, view, focal_px)
        if not self._is_built:
            self._switch(RENDERING=True)
            self._is_built = True
        self._switch(SINGLE_STEP_RENDERING=True)  # one frame per picture, and never half of one

    def close(self) -> None:
        with _quiet_stdout(), suppress(self._pybullet.error):
            self._pybullet.disconnect(self._client)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> bool:
        self.close()
        return kind is WindowClosed

    def _switch(self, **flags: bool) -> None:
        for name, on in flags.items():
            self.call("configureDebugVisualizer", getattr(self._pybullet, f"COV_ENABLE_{name}"), on)

    def _show_lines(self, lines: set[_Line]) -> None:
        """Touch only the lines that changed, and reuse them: adding one waits for the window."""
        gone = [self._lines.pop(line) for line in self._lines.keys() - lines]
        for line in lines - self._lines.keys():
            if unused := gone or self._spare_lines:
                self._lines[line] = unused.pop()
                self.call("addUserDebugLine", *line, replaceItemUniqueId=self._lines[line])
            else:
                self._lines[line] = self.add_item("addUserDebugLine", *line)
        for item in gone:
            self.call("addUserDebugLine", OUT_OF_SIGHT, OUT_OF_SIGHT, replaceItemUniqueId=item)
        self._spare_lines += gone

    def _new_body(self, mesh: Mesh) -> int:
        corners = 4 * np.arange(len(mesh.quads))[:, None] + (0, 1, 2, 0, 2, 3)
        shape = self.call(
            "createVisualShape",
            self._pybullet.GEOM_MESH,
            vertices=mesh.quads.reshape(-1, 3).tolist(),
            indices=corners.ravel().tolist(),
            normals=mesh.normals.repeat(4, axis=0).tolist(),
            rgbaColor=(*np.divide(mesh.colour, 255), mesh.opacity),
            specularColor=(0, 0, 0),
        )
        return int(self.call("createMultiBody", baseVisualShapeIndex=shape))

    def _move(self, body: int, position_world: Array, quaternion: Array) -> None:
        self.call("resetBasePositionAndOrientation", body, position_world + _RAISED, quaternion)

    def _follow(self, picture: Picture) -> tuple[Array, float]:
        """Aim the camera, keeping the angles and the zoom that the user gave it with the mouse.

        Returns its view matrix and its focal length in pixels.
        """
        width, height = _SIZE_PX
        yaw_deg, pitch_deg, distance_m = 0.0, CAMERA_PITCH_DEG, self._distances_set_m[-1]
        if self._client == 0:  # PyBullet answers for client 0, whichever is asked
            width, height, *_, yaw_deg, pitch_deg, distance_m, _ = self.call(
                "getDebugVisualizerCamera"
            )
        # The camera may lag a few pictures behind. Any other distance came from the mouse wheel.
        if not np.isclose(self._distances_set_m, distance_m, rtol=1e-4).any():
            self._zoom = min(max(self._zoom * distance_m / self._distances_set_m[-1], 0.2), 30)
        covered = _PANELS_PX if self._panels else (0, 0)
        free_px = np.maximum(np.subtract((width, height), covered), 100)
        focal_px = height / 2  # the view is 90 degrees high
        distance_m = self._zoom * focal_px * max(2 * np.divide(picture.half_view_m, free_px))
        self._distances_set_m.append(distance_m)
        focus = picture.focus_world + _RAISED
        self.call("resetDebugVisualizerCamera", distance_m, yaw_deg, pitch_deg, focus)
        view = self._pybullet.computeViewMatrixFromYawPitchRoll(
            focus, distance_m, yaw_deg, pitch_deg, 0, 2
        )
        return np.reshape(view, (4, 4)).T, focal_px
