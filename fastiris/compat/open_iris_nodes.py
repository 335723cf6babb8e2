"""Subclasses of open-iris's slow nodes. Parameters, callbacks and outputs are its own; only the work is ours."""

from functools import cached_property
from typing import Any

import numpy as np

from fastiris.checks import Array
from fastiris.codes.schemes import open_iris
from fastiris.errors import FastIrisError

try:
    import iris
    from iris.io.dataclasses import IrisFilterResponse, IrisTemplate, NormalizedIris
    from iris.io.errors import NormalizationError
    from iris.nodes.iris_response_refinement import fragile_bits_refinement
    from iris.nodes.normalization.utils import correct_orientation, generate_iris_mask
except ImportError as error:
    raise FastIrisError("these nodes run inside open-iris: install it with pip install open-iris") from error

POINTS_AT_ONCE = 32  # so that their distances to all the others stay in the cache


class LinearNormalization(iris.LinearNormalization):
    """The rubber sheet, from the nearest pixels."""

    def run(self, image: Any, noise_mask: Any, extrapolated_contours: Any, eye_orientation: Any) -> Any:
        inner = extrapolated_contours.pupil_array
        outer = extrapolated_contours.iris_array
        if len(inner) != len(outer):
            raise NormalizationError("The number of extrapolated iris and pupil points must be the same.")
        oriented = correct_orientation(inner, outer, eye_orientation.angle)
        inner, outer = (points.T[:, None].copy() for points in oriented)
        # In the precision that NumPy gives a float64 scalar times these points, so that ties round the same way.
        precision = (np.float64(0) * inner).dtype
        along = np.linspace(0, 1, self.params.res_in_r).astype(precision)[:, None]
        x, y = np.rint(inner + along * (outer - inner)).astype(np.intp)
        height, width = image.img_data.shape
        inside = (x >= 0) & (x < width) & (y >= 0) & (y < height)
        offsets = y * width + x
        pixels = image.img_data.take(offsets, mode="clip") * inside
        mask = generate_iris_mask(extrapolated_contours, noise_mask.mask).take(offsets, mode="clip") & inside
        return NormalizedIris(normalized_image=pixels, normalized_mask=mask & (pixels < self.params.oversat_threshold))


def _nearest_indices(shares: Array, size: int) -> Array:
    return np.minimum(np.rint(shares * size), size - 1).astype(np.intp)


class ConvFilterBank(iris.ConvFilterBank):
    """Any of its filters, at the points of any of its probe schemas."""

    @cached_property
    def _points(self) -> list[tuple[Array, Array]]:
        """For each probe schema, its points' radii and angles as shares of the strip."""
        points = []
        for schema in self.params.probe_schemas:
            shape = (schema.params.n_rows, schema.params.n_cols)
            count = shape[0] * shape[1]
            points.append((np.reshape(schema.rhos[:count], shape), np.reshape(schema.phis[:count], shape)))
        return points

    def run(self, normalization_output: Any) -> Any:
        pixels = normalization_output.normalized_image
        mask = normalization_output.normalized_mask
        shares_mask = self.params.maskisduplicated
        results = []
        for image_filter, (radii, angles) in zip(self.params.filters, self._points, strict=True):
            rows = _nearest_indices(radii, pixels.shape[0])
            columns = _nearest_indices(angles, pixels.shape[1])
            kernel = image_filter.kernel_values
            results.append(open_iris.filter_responses(pixels, mask, kernel, rows, columns, shares_mask))
        responses, covers = map(list, zip(*results, strict=True))
        return IrisFilterResponse(
            iris_responses=responses, mask_responses=covers, iris_code_version=self.params.iris_code_version
        )


class FragileBitRefinement(fragile_bits_refinement.FragileBitRefinement):
    """Masks the responses that are too weak or too strong."""

    def run(self, response: Any) -> Any:
        params = self.params
        is_polar = params.fragile_type == "polar"
        masks = [
            open_iris.without_fragile(values, mask, params.value_threshold, is_polar, params.maskisduplicated)
            for values, mask in zip(response.iris_responses, response.mask_responses, strict=True)
        ]
        return response.copy(update={"mask_responses": masks})


class IrisEncoder(iris.IrisEncoder):
    """The signs of the responses."""

    def run(self, response: Any) -> Any:
        pairs = zip(response.iris_responses, response.mask_responses, strict=True)
        planes = [open_iris.quantize(*pair, self.params.mask_threshold) for pair in pairs]
        codes, masks = map(list, zip(*planes, strict=True))
        return IrisTemplate(iris_codes=codes, mask_codes=masks, iris_code_version=response.iris_code_version)


def _cache_diameter(polygons: Any, name: str) -> None:
    """Fill in the cached diameter of a polygon, the greatest distance between two of its points."""
    if f"{name}_diameter" in vars(polygons):
        return
    x, y = np.array(getattr(polygons, f"{name}_array").T, order="C")
    greatest_squares = []
    for start in range(0, len(x), POINTS_AT_ONCE):
        some = slice(start, start + POINTS_AT_ONCE)
        squares = (x[some, None] - x[start:]) ** 2 + (y[some, None] - y[start:]) ** 2
        greatest_squares.append(squares.max())
    vars(polygons)[f"{name}_diameter"] = float(np.sqrt(max(greatest_squares)))


class ContourInterpolation(iris.ContourInterpolation):
    """Adds points to the contours until none are far apart."""

    def run(self, polygons: Any) -> Any:
        _cache_diameter(polygons, "iris")
        return super().run(polygons)

    def _interpolate_polygon_points(self, polygon: Array, max_distance_between_points_px: float) -> Array:
        starts = np.roll(polygon, 1, axis=0)
        counts = np.ceil(np.linalg.norm(polygon - starts, axis=1) / max_distance_between_points_px).astype(int)
        edge = np.repeat(np.arange(len(counts)), counts)  # of each new point
        first_points = np.cumsum(counts) - counts
        place_on_edge = np.arange(len(edge)) - first_points[edge]
        steps = (polygon.astype(float) - starts)[edge] / counts[edge, None]
        points = place_on_edge[:, None] * steps + starts[edge]
        _, first_of_each = np.unique(points[:, 0] + 1j * points[:, 1], return_index=True)
        return points[np.sort(first_of_each)]


class PupilIrisPropertyCalculator(iris.PupilIrisPropertyCalculator):
    """The ratios of pupil to iris; nearly all its time goes into the two diameters."""

    def run(self, geometries: Any, eye_centers: Any) -> Any:
        for name in ("iris", "pupil"):
            _cache_diameter(geometries, name)
        return super().run(geometries, eye_centers)
