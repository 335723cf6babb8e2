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


class LinearNormalization(iris.LinearNormalization):
    """The rubber sheet, from the nearest pixels."""

    def run(self, image: Any, noise_mask: Any, extrapolated_contours: Any, eye_orientation: Any) -> Any:
        inner, outer = extrapolated_contours.pupil_array, extrapolated_contours.iris_array
        if len(inner) != len(outer):
            raise NormalizationError("The number of extrapolated iris and pupil points must be the same.")
        inner, outer = (points.T[:, None].copy() for points in correct_orientation(inner, outer, eye_orientation.angle))
        # In the precision that NumPy gives a float64 scalar times these points, so that ties round the same way.
        along = np.linspace(0, 1, self.params.res_in_r).astype((np.float64(0) * inner).dtype)[:, None]
        x, y = np.rint(inner + along * (outer - inner)).astype(np.intp)
        height, width = image.img_data.shape
        inside, at = (x >= 0) & (x < width) & (y >= 0) & (y < height), y * width + x
        pixels = image.img_data.take(at, mode="clip") * inside
        mask = generate_iris_mask(extrapolated_contours, noise_mask.mask).take(at, mode="clip") & inside
        return NormalizedIris(normalized_image=pixels, normalized_mask=mask & (pixels < self.params.oversat_threshold))


class ConvFilterBank(iris.ConvFilterBank):
    """Any of its filters, at the points of any of its probe schemas."""

    @cached_property
    def _points(self) -> list[tuple[Array, Array]]:
        shapes = [(schema.params.n_rows, schema.params.n_cols) for schema in self.params.probe_schemas]
        return [
            (np.reshape(schema.rhos[: np.prod(shape)], shape), np.reshape(schema.phis[: np.prod(shape)], shape))
            for schema, shape in zip(self.params.probe_schemas, shapes, strict=True)
        ]

    def run(self, normalization_output: Any) -> Any:
        pixels, mask = normalization_output.normalized_image, normalization_output.normalized_mask
        results = []
        for image_filter, shares in zip(self.params.filters, self._points, strict=True):
            rows, columns = (
                np.minimum(np.rint(a * n), n - 1).astype(np.intp) for a, n in zip(shares, pixels.shape, strict=True)
            )
            kernel, shared = image_filter.kernel_values, self.params.maskisduplicated
            results.append(open_iris.filter_responses(pixels, mask, kernel, rows, columns, shared))
        responses, covers = map(list, zip(*results, strict=True))
        return IrisFilterResponse(
            iris_responses=responses, mask_responses=covers, iris_code_version=self.params.iris_code_version
        )


class FragileBitRefinement(fragile_bits_refinement.FragileBitRefinement):
    """Masks the responses that are too weak or too strong."""

    def run(self, response: Any) -> Any:
        settings = self.params.value_threshold, self.params.fragile_type == "polar", self.params.maskisduplicated
        pairs = zip(response.iris_responses, response.mask_responses, strict=True)
        return response.copy(update={"mask_responses": [open_iris.without_fragile(*pair, *settings) for pair in pairs]})


class IrisEncoder(iris.IrisEncoder):
    """The signs of the responses."""

    def run(self, response: Any) -> Any:
        pairs = zip(response.iris_responses, response.mask_responses, strict=True)
        planes = [open_iris.quantize(*pair, self.params.mask_threshold) for pair in pairs]
        codes, masks = map(list, zip(*planes, strict=True))
        return IrisTemplate(iris_codes=codes, mask_codes=masks, iris_code_version=response.iris_code_version)


def _know_diameter(polygons: Any, name: str) -> float:
    """Fill in the cached diameter of a polygon, the greatest distance between two of its points."""
    if f"{name}_diameter" not in vars(polygons):
        x, y = np.array(getattr(polygons, f"{name}_array").T, order="C")
        squares = (
            ((x[i : i + 32, None] - x[i:]) ** 2 + (y[i : i + 32, None] - y[i:]) ** 2).max()
            for i in range(0, len(x), 32)
        )
        vars(polygons)[f"{name}_diameter"] = float(np.sqrt(max(squares)))
    return vars(polygons)[f"{name}_diameter"]


class ContourInterpolation(iris.ContourInterpolation):
    """Adds points to the contours until none are far apart."""

    def run(self, polygons: Any) -> Any:
        _know_diameter(polygons, "iris")
        return super().run(polygons)

    def _interpolate_polygon_points(self, polygon: Array, max_distance_between_points_px: float) -> Array:
        starts = np.roll(polygon, 1, axis=0)
        counts = np.ceil(np.linalg.norm(polygon - starts, axis=1) / max_distance_between_points_px).astype(int)
        edge = np.repeat(np.arange(len(counts)), counts)
        place = np.arange(len(edge)) - (np.cumsum(counts) - counts)[edge]
        points = place[:, None] * ((polygon.astype(float) - starts)[edge] / counts[edge, None]) + starts[edge]
        return points[np.sort(np.unique(points[:, 0] + 1j * points[:, 1], return_index=True)[1])]


class PupilIrisPropertyCalculator(iris.PupilIrisPropertyCalculator):
    """The ratios of pupil to iris; nearly all its time goes into the two diameters."""

    def run(self, geometries: Any, eye_centers: Any) -> Any:
        for name in ("iris", "pupil"):
            _know_diameter(geometries, name)
        return super().run(geometries, eye_centers)
