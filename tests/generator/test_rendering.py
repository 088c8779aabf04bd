"""The generator's geometry and light, on shapes whose answers are known. None needs anny."""

import gzip

import numpy as np
import pytest
from skimage.measure import grid_points_in_poly

from stimuli.generator import camera
from stimuli.generator.assets import Assets
from stimuli.generator.expressions import perform
from stimuli.generator.eyes import aim, make_eyeball
from stimuli.generator.geometry import Part, coarser, grid_quads, join, subdivide, unit
from stimuli.generator.lighting import light_from, room_light
from stimuli.generator.raster import FAR, draw_strands, interpolate, rasterise
from stimuli.generator.shapes import draw_shape

CUBE = np.array([[x, y, z] for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)], float)
CUBE_QUADS = np.array(
    [[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]]
)


def plate(half_width, z, count=41):
    x, y = np.meshgrid(*[np.linspace(-half_width, half_width, count)] * 2)
    points = np.column_stack([x.ravel(), y.ravel(), np.full(x.size, z)])
    return Part.of(points, grid_quads(count, count), 1, 0, 1)


def test_a_subdivided_cube_has_catmull_and_clarks_points():
    matrix, quads = subdivide(CUBE_QUADS, 8, 1)
    distances = np.sort(np.abs(matrix @ CUBE), axis=1)
    assert distances == pytest.approx(
        np.array([[5 / 9] * 3] * 8 + [[0, 0.75, 0.75]] * 12 + [[0, 0, 1]] * 6)
    )
    assert (coarser(quads) == CUBE_QUADS).all()


def test_subdivision_keeps_normals_outward():
    matrix, quads = subdivide(CUBE_QUADS, 8, 3)
    ball = Part.of(matrix @ CUBE, quads, 1, 0, 1)
    assert (ball.normals * unit(ball.points)).sum(axis=1).min() > 0.99


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(5))
def test_a_triangle_covers_the_pixels_inside_it_and_interpolates_linearly(seed):
    screen, triangle = np.random.default_rng(seed).uniform(-5, 45, (3, 3)), np.array([[0, 1, 2]])
    depth, nearest = rasterise(screen, triangle, 30, 40)
    inside = grid_points_in_poly((30, 40), screen[:, [1, 0]])
    assert inside.any() and ((nearest == 0) == inside).all()
    column, row, z = interpolate(screen, triangle, nearest, screen)[:, inside]
    assert np.column_stack([row, column]) == pytest.approx(np.argwhere(inside), abs=1e-4)
    assert z == pytest.approx(depth[inside], abs=1e-4)


def test_edges_through_pixel_centres_leave_no_seam_and_the_nearer_surface_wins():
    scene = join([plate(3, 5, 7), plate(10, 0, 21)])
    depth, nearest = rasterise(scene.points + np.array([10, 10, 0]), scene.triangles, 21, 21)
    expected = np.zeros((21, 21))
    expected[7:14, 7:14] = 5
    assert (nearest >= 0).all() and depth == pytest.approx(expected)


def test_a_shadow_falls_where_geometry_says():
    ground = plate(60, 0)
    light = unit(np.array([[1.0, 0, 1]]))
    irradiance, _ = light_from(join([ground, plate(10, 30)]), light)
    off_centre = np.abs(ground.points[:, :2] - [-30, 0]).max(axis=1)
    on_ground = irradiance[: len(ground.points)]
    assert on_ground[off_centre < 7] == pytest.approx(0, abs=1e-6)
    inner = np.abs(ground.points).max(axis=1) < 55
    assert on_ground[(off_centre > 14) & inner] == pytest.approx(np.sqrt(0.5), abs=0.01)


def test_room_light_is_dim_under_cover():
    ground = plate(60, 0)
    middle = len(ground.points) // 2
    assert room_light(ground)[middle] > 0.9
    assert room_light(join([ground, plate(30, 6)]))[middle] < 0.15


def test_a_strand_is_hidden_behind_a_surface():
    image, depth = np.zeros((10, 20), np.float32), np.full((10, 20), FAR, np.float32)
    depth[:, 10:] = 1
    draw_strands(image, depth, np.array([[[1.0, 5, 0], [18, 5, 0]]]), np.ones(1), 0.5)
    assert (image[5, 2:10] > 0.2).all() and not image[:, 10:].any()


def test_the_pupil_landmark_is_the_middle_of_the_drawn_pupil():
    eyeball = make_eyeball(np.random.default_rng(1))
    eye = aim(eyeball, np.array([31.0, 0, 0]), 1.0, np.array([200.0, 100, 1300]))
    screen = camera.project(eye.points)
    _, nearest = rasterise(screen, eye.triangles, camera.HEIGHT, camera.WIDTH)
    [albedo] = interpolate(screen, eye.triangles, nearest, eye.albedo[:, None])
    row, column = np.argwhere((nearest >= 0) & (albedo < 0.006)).mean(axis=0)
    assert [column, row] == pytest.approx(screen[0, :2], abs=0.4)


def test_people_and_takes_follow_their_seed():
    def draw(seed):
        rng = np.random.default_rng(seed)
        return draw_shape(rng, 0.1), perform("smile", rng)

    assert draw(1) == draw(1)
    assert all(a != b for a, b in zip(draw(1), draw(2), strict=True))


def test_assets_are_read_in_millimetres_from_eye_level(tmp_path):
    data = tmp_path / "anny/data/mpfb2"
    (data / "3dobjs").mkdir(parents=True)
    (data / "targets").mkdir()
    quad = "f 1/1 2/1 3/1 4/1"
    (data / "3dobjs/base.obj").write_text(
        f"# a square\n\nv 0 7 1\nv 1 7 1\nv 1 8 1\nv 0 8 1\nvt 0 0\n"
        f"g body\n{quad}\ng helper-l-eye\n{quad}\n"
    )
    (data / "targets/bump.target.gz").write_bytes(gzip.compress(b"2 0 -.02 .01\n"))
    assets = Assets(tmp_path)
    assert assets.points[2] == pytest.approx([100, 50, 0])
    assert assets.blend({"bump": 0.5}) == pytest.approx(np.outer([0, 0, 1, 0], [0, -1, 0.5]))
