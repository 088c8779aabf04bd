"""Drawing faces pixel for pixel, in a PsychoPy window's OpenGL context.

Each scene is compiled once into a display list over 8-bit textures, with every edge on a whole
pixel and no filtering. A frame then costs one call.
"""

from collections.abc import Callable, Collection, Iterable, Mapping
from functools import partial

from pyglet import gl

from facetrials.designs.placement import place
from facetrials.session.display import Box
from facetrials.session.frames import Scene
from facetrials.study.images import Grey
from facetrials.study.settings.rig import Rig

_CROSS_ARM_PX, _CROSS_HALF_STROKE_PX = 8, 1


class Painter:
    """In a rehearsal the window may not have the rig's size. The two then share their centre."""

    def __init__(
        self, size: tuple[int, int], images: Mapping[str, Grey], rig: Rig, ink: int
    ) -> None:
        self._size, self._images, self._rig = size, images, rig
        arm, half = _CROSS_ARM_PX * rig.magnification, _CROSS_HALF_STROKE_PX * rig.magnification
        self._cross = (
            Box(-arm, -half, 2 * arm, 2 * half, ink),
            Box(-half, -arm, 2 * half, 2 * arm, ink),
        )
        self._textures: dict[str, int] = {}
        self._lists: dict[Scene, int] = {}
        side, left, top = rig.photodiode_px, -(size[0] // 2), size[1] - size[1] // 2
        self._patch = {
            lit: self._compile(partial(_fill, [Box(left, top - side, side, side, 255 * lit)]))
            for lit in (False, True)
            if side
        }

    def load(self, scenes: Collection[Scene]) -> None:
        """Replace the compiled scenes, and draw each once, since a first draw is slow."""
        for scene in self._lists.keys() - scenes:
            gl.glDeleteLists(self._lists.pop(scene), 1)
        for scene in set(scenes) - self._lists.keys():
            for picture in scene:
                if picture.image not in self._textures:
                    self._textures[picture.image] = _upload(self._images[picture.image])
            self._lists[scene] = self._compile(partial(self._paint, scene))
            gl.glCallList(self._lists[scene])
        gl.glFinish()
        gl.glClear(gl.GL_COLOR_BUFFER_BIT)
        gl.glFinish()

    def draw(self, scene: Scene, onset: bool) -> None:
        gl.glCallList(self._lists[scene])
        if self._patch:
            gl.glCallList(self._patch[onset])

    def draw_boxes(self, boxes: Iterable[Box]) -> None:
        self._in_pixels(partial(_fill, boxes))
        if self._patch:
            gl.glCallList(self._patch[False])

    def _compile(self, paint: Callable[[], None]) -> int:
        number: int = gl.glGenLists(1)
        gl.glNewList(number, gl.GL_COMPILE)
        self._in_pixels(paint)
        gl.glEndList()
        return number

    def _in_pixels(self, paint: Callable[[], None]) -> None:
        """Paint with the origin at the centre, and leave PsychoPy's state as it was."""
        width, height = self._size
        gl.glPushAttrib(gl.GL_ENABLE_BIT | gl.GL_TRANSFORM_BIT | gl.GL_CURRENT_BIT)
        for feature in (gl.GL_BLEND, gl.GL_DEPTH_TEST, gl.GL_DITHER, gl.GL_TEXTURE_2D):
            gl.glDisable(feature)
        for matrix in (gl.GL_MODELVIEW, gl.GL_PROJECTION):
            gl.glMatrixMode(matrix)
            gl.glPushMatrix()
            gl.glLoadIdentity()
        gl.glOrtho(-(width // 2), width - width // 2, -(height // 2), height - height // 2, -1, 1)
        paint()
        for matrix in (gl.GL_PROJECTION, gl.GL_MODELVIEW):
            gl.glMatrixMode(matrix)
            gl.glPopMatrix()
        gl.glPopAttrib()

    def _paint(self, scene: Scene) -> None:
        if not scene:
            _fill(self._cross)
        gl.glEnable(gl.GL_TEXTURE_2D)
        gl.glColor3ub(255, 255, 255)
        centre_x, centre_y = self._rig.width_px // 2, (self._rig.height_px + 1) // 2
        for picture in scene:
            box = place(picture, self._rig)
            gl.glBindTexture(gl.GL_TEXTURE_2D, self._textures[picture.image])
            gl.glBegin(gl.GL_QUADS)
            for across, down in ((0, 1), (1, 1), (1, 0), (0, 0)):
                x, y = (box.left, box.right)[across], (box.top, box.bottom)[down]
                gl.glTexCoord2i(across, down)
                gl.glVertex2i(x - centre_x, centre_y - y)
            gl.glEnd()
        gl.glBindTexture(gl.GL_TEXTURE_2D, 0)


def _upload(pixels: Grey) -> int:
    height, width = pixels.shape
    name = gl.GLuint()
    gl.glGenTextures(1, name)
    gl.glBindTexture(gl.GL_TEXTURE_2D, name)
    for setting in (gl.GL_TEXTURE_MIN_FILTER, gl.GL_TEXTURE_MAG_FILTER):
        gl.glTexParameteri(gl.GL_TEXTURE_2D, setting, gl.GL_NEAREST)
    gl.glPixelStorei(gl.GL_UNPACK_ALIGNMENT, 1)
    layout = (gl.GL_LUMINANCE8, width, height, 0, gl.GL_LUMINANCE, gl.GL_UNSIGNED_BYTE)
    gl.glTexImage2D(gl.GL_TEXTURE_2D, 0, *layout, pixels.tobytes())
    gl.glBindTexture(gl.GL_TEXTURE_2D, 0)
    return int(name.value)


def _fill(boxes: Iterable[Box]) -> None:
    for box in boxes:
        gl.glColor3ub(box.grey, box.grey, box.grey)
        gl.glRecti(box.left, box.bottom, box.left + box.width, box.bottom + box.height)
