"""Paints a scene into an image, with no display or graphics card.

A scene is a few hundred flat faces and lines, so painting them from back to front is enough.
PyBullet's own software renderer leaves out lines and text, which are most of what a scene says.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from .picture import (
    CAMERA_PITCH_DEG,
    FLOOR,
    SKY,
    TEXT,
    Array,
    Label,
    Lines,
    Picture,
    Solid,
)

_OVERSAMPLING = 2
_TAN_HALF_VIEW = math.tan(math.radians(24))
_NEAR_M = 0.02
_TO_LIGHT = np.array([-0.35, -0.45, 0.82])
_PITCH_RAD = math.radians(CAMERA_PITCH_DEG)
_FORWARD = np.array([0, math.cos(_PITCH_RAD), math.sin(_PITCH_RAD)])
_WORLD_TO_CAMERA = np.array([(1, 0, 0), np.cross(_FORWARD, (1, 0, 0)), _FORWARD])
"""The camera's x is right, its y down and its z forward, as in an image."""


class Canvas:
    """An image of a given size in pixels, painted anew for each picture."""

    def __init__(self, backdrop: Sequence[Lines], size: tuple[int, int] = (960, 540)) -> None:
        self._backdrop = backdrop
        self._size = np.array(size) * _OVERSAMPLING
        self._focal_px = self._size[1] / 2 / _TAN_HALF_VIEW
        self._font_px = max(11, round(size[1] / 30))
        self._font = ImageFont.load_default(self._font_px)
        self._pen_px = _OVERSAMPLING * max(0.8, size[1] / 540)
        self._eye_world = np.zeros(3)

    def paint(self, picture: Picture) -> NDArray[np.uint8]:
        """Return the image as (height, width, 3) RGB."""
        width, height = self._size.tolist()
        half_width_m, half_height_m = picture.half_view_m
        distance_m = max(half_height_m, half_width_m * height / width) / _TAN_HALF_VIEW
        self._eye_world = picture.focus_world - distance_m * _FORWARD
        image = Image.new("RGB", (width, height), FLOOR)
        pen = ImageDraw.Draw(image, "RGBA")
        far_edge = self._pixels(self._in_camera(self._eye_world * (1, 1, 0) + (0, 9, 0)))[1]
        pen.rectangle((0, 0, width, min(max(far_edge, 0), height)), SKY)
        for lines in self._backdrop:
            self._paint_lines(pen, lines)
        for lines in picture.lines:
            self._paint_lines(pen, lines)
        self._paint_solids(pen, picture.solids)
        image = image.reduce(_OVERSAMPLING)
        pen = ImageDraw.Draw(image)
        for label in picture.labels:
            self._paint_label(pen, label)
        margin = 0.8 * self._font_px
        pen.text((margin, image.height - margin), f"{picture.t_s:.1f} s", TEXT, self._font, "ls")
        return np.array(image)

    def _in_camera(self, points_world: Array) -> Array:
        return np.asarray((points_world - self._eye_world) @ _WORLD_TO_CAMERA.T)

    def _pixels(self, points_camera: Array) -> Array:
        depth_m = np.maximum(points_camera[..., 2:], _NEAR_M)
        return np.asarray(self._size / 2 + self._focal_px * points_camera[..., :2] / depth_m)

    def _paint_lines(self, pen: ImageDraw.ImageDraw, lines: Lines) -> None:
        ends = self._in_camera(lines.ends_world)
        start, along = ends[:, 0], ends[:, 1] - ends[:, 0]
        # Cut each line to the five planes of the view: Pillow walks a line's whole length.
        x, y = self._size / 2 / self._focal_px
        planes = np.array([(0, 0, 1), (1, 0, x), (-1, 0, x), (0, 1, y), (0, -1, y)]).T
        inside, inward = start @ planes - (_NEAR_M, 0, 0, 0, 0), along @ planes
        crossing = -inside / np.where(inward == 0, 1e-30, inward)
        first = np.where(inward >= 0, crossing, 0).max(axis=1, initial=0)
        last = np.where(inward < 0, crossing, 1).min(axis=1, initial=1)
        seen = first < last
        shares = np.column_stack([first, last])[seen, :, None]
        pixels = self._pixels(start[seen, None] + shares * along[seen, None]).reshape(-1, 4)
        width_px = round(lines.width_px * self._pen_px)
        colours = lines.colours[seen].astype(int).tolist()
        for line, colour in zip(pixels.tolist(), colours, strict=True):
            pen.line(line, tuple(colour), width_px)

    def _paint_solids(self, pen: ImageDraw.ImageDraw, solids: Sequence[Solid]) -> None:
        faces, fills = [], []
        for mesh, position, rotation in solids:
            quads, normals = mesh.quads @ rotation.T + position, mesh.normals @ rotation.T
            seen = np.einsum("ij,ij->i", normals, quads[:, 0] - self._eye_world) < 0
            light = 0.68 + 0.32 * normals[seen] @ _TO_LIGHT
            alpha = np.full(len(light), 255 * mesh.opacity)
            faces.append(quads[seen])
            fills.append(np.column_stack([np.outer(light, mesh.colour), alpha]))
        corners = self._in_camera(np.concatenate(faces))
        depth_m = corners[..., 2].mean(axis=1)
        order = np.argsort(-depth_m)
        order = order[corners[order, :, 2].min(axis=1) > _NEAR_M]
        polygons = self._pixels(corners[order]).reshape(-1, 8).tolist()
        colours = np.concatenate(fills)[order].astype(int).tolist()
        for polygon, colour in zip(polygons, colours, strict=True):
            pen.polygon(polygon, tuple(colour))

    def _paint_label(self, pen: ImageDraw.ImageDraw, label: Label) -> None:
        point = self._in_camera(label.position_world)
        x, y = self._pixels(point) / _OVERSAMPLING
        if point[2] > _NEAR_M:
            for row, text in enumerate(reversed(label.lines)):
                colour = label.colour if row == len(label.lines) - 1 else TEXT
                pen.text((x, y - 1.25 * row * self._font_px), text, colour, self._font, "ms")
