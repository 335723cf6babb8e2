"""Generated templates, for timing at scale: codes of random textures, made without drawing an eye."""

import math
from collections.abc import Sequence
from dataclasses import replace
from statistics import NormalDist

import numpy as np

from fastiris.checks import Array
from fastiris.codes.bits import BitScheme
from fastiris.codes.matching import common_scheme, stacked
from fastiris.codes.template import Template
from fastiris.errors import InputError
from fastiris.kernels import hamming
from fastiris.pipeline import extract
from fastiris.synthetic.eyes import eye
from fastiris.threads import call_lapack, prepared_once, spans

BATCH = 32
# Real eyes differ in their spectra and share their lighting, so strangers agree more often than one Gaussian field
# would. Giving the strong components more weight restores that; benchmarks/scale.py shows both distributions.
CONCENTRATION = 1.7
DESCRIPTOR_EXAMPLES = 64  # with so many, half of what correlations they show is believed
NOISE_SIGMA = 73.9  # of random bytes, which are quicker to draw than normal numbers and sum to the same


@prepared_once()
def _drawn_examples() -> list[Template]:
    return [extract(eye(10**6 + i).image) for i in range(12)]


def _angle_major(scheme: BitScheme, examples: Sequence[Template]) -> tuple[Array, Array]:
    """The examples' codes and masks, indexed by [example, angle, bit at that angle]."""
    code, mask = hamming.unpack_rows(stacked([each.record for each in examples]), scheme.bits)
    shape = len(examples), scheme.shape[scheme.angular_axis], -1
    return code.reshape(shape), mask.reshape(shape)


def _spectral_factors(signs: Array) -> Array:
    """For each angular frequency, a matrix that gives white noise the covariance behind these codes' signs."""
    n_examples, n_angles, bits_per_angle = signs.shape
    spectra = np.fft.rfft(signs, axis=1).transpose(1, 2, 0)
    cross_spectra = spectra @ spectra.conj().transpose(0, 2, 1)
    agreement = np.fft.irfft(cross_spectra, n_angles, axis=0)  # of each two bits, at each difference of angle
    deviations = np.sqrt(np.diagonal(agreement[0])) + 1e-9
    trust = n_examples / (n_examples + bits_per_angle)  # few examples show chance correlations across the radius
    weights = np.where(np.eye(bits_per_angle), 1, trust) / np.outer(deviations, deviations)
    power, axes = call_lapack(np.linalg.eigh, np.fft.rfft(agreement * weights, axis=0))
    power = np.maximum(power, 0) ** (1 + (CONCENTRATION - 1) * trust)
    amplitudes = np.sqrt(power / power.mean() * n_angles / 2)
    return axes * amplitudes[:, None, :]


def _descriptor_factor(descriptors: Array) -> Array:
    """A matrix that gives white noise the covariance of these descriptors."""
    covariance = descriptors.T @ descriptors / len(descriptors)
    trust = len(descriptors) / (len(descriptors) + DESCRIPTOR_EXAMPLES)
    weights = np.where(np.eye(len(covariance)), 1, trust)
    power, axes = call_lapack(np.linalg.eigh, covariance * weights)
    return (axes * np.sqrt(np.maximum(power, 0))) @ axes.T


def _visible(mask: Array) -> Array:
    """Occlusions are wide, and fragile bits are single: a bit is visible if valid ones lie close on both sides."""
    before = mask | np.roll(mask, 1, axis=1) | np.roll(mask, 2, axis=1)
    after = mask | np.roll(mask, -1, axis=1) | np.roll(mask, -2, axis=1)
    return before & after


class TemplateSource:
    """Draws templates of strangers whose bits correlate, along the angle and across it, as those of `like` do.

    Each borrows the occlusions and the coarse description of a random one of `like`. Its descriptor, which counts in a
    distance, is drawn anew.

    Parameters
    ----------
    like : sequence of Template, optional
        By default a few drawn eyes. Give real templates, and real probes rank among the results much as they do among
        real eyes.

    Examples
    --------
    >>> source = TemplateSource()
    >>> source.draw(2, seed=1) == source.draw(2, seed=1) != source.draw(2, seed=2)
    True
    """

    def __init__(self, like: Sequence[Template] | None = None) -> None:
        self.like = list(like or _drawn_examples())
        scheme = common_scheme(self.like)
        if not isinstance(scheme, BitScheme) or scheme.record_size != hamming.row_size(scheme.bits):
            raise InputError(f"templates of scheme {scheme} cannot be generated")
        self.scheme = scheme

        code, mask = _angle_major(scheme, self.like)
        signs = np.where(code, 1, -1).astype(np.float32) * mask
        factors = _spectral_factors(signs) / NOISE_SIGMA
        self._spectral_factors = factors.astype(np.complex64).transpose(0, 2, 1).copy()
        unit = np.eye(len(factors))  # the inverse transform as a matrix, which is quicker along the first axis
        self._waves = np.fft.irfft(np.hstack([unit, 1j * unit]), mask.shape[1], axis=0).astype(np.float32)

        # Weak responses are masked, in the same share of the visible bits as in the examples.
        self._masks = _visible(mask)
        firm_share = max(mask.sum(), 1) / max(self._masks.sum(), 1)
        self._least_firm_response = NormalDist().inv_cdf(1 - 0.5 * firm_share)

        descriptors = np.array([each.descriptor for each in self.like], np.float64)
        self._descriptor_factor = _descriptor_factor(descriptors).astype(np.float32)

    def draw(self, n: int, seed: int = 0) -> list[Template]:
        """`n` templates; the same `seed` gives the same ones."""
        rng = np.random.default_rng([3, seed])
        templates = []
        for span in spans(n, BATCH):
            size = span.stop - span.start
            responses = self._responses(size, rng)
            donors = rng.integers(len(self.like), size=size)
            code = responses > 0
            mask = self._masks[donors] & (np.abs(responses) >= self._least_firm_response)
            records = hamming.pack_rows(code.reshape(size, -1), mask.reshape(size, -1))
            descriptors = self._descriptors(size, rng)
            for record, descriptor, donor in zip(records, descriptors, donors.tolist(), strict=True):
                templates.append(replace(self.like[donor], record=record, descriptor=descriptor, side=None))
        return templates

    def _responses(self, n: int, rng: np.random.Generator) -> Array:
        """The filter responses of `n` random textures, indexed by [texture, angle, bit at that angle]."""
        n_frequencies = len(self._spectral_factors)
        _, n_angles, bits_per_angle = self._masks.shape
        shape = (n_frequencies, n, 2 * bits_per_angle)  # a real and an imaginary part for each bit
        random_bytes = np.frombuffer(rng.bytes(math.prod(shape)), np.int8)
        noise = random_bytes.reshape(shape) + np.float32(0.5)
        spectra = (noise.view(np.complex64) @ self._spectral_factors).reshape(n_frequencies, -1)
        responses = self._waves @ np.vstack([spectra.real, spectra.imag])
        return responses.reshape(n_angles, n, -1).swapaxes(0, 1)

    def _descriptors(self, n: int, rng: np.random.Generator) -> Array:
        noise = rng.standard_normal((n, len(self._descriptor_factor)), np.float32)
        return np.rint(noise @ self._descriptor_factor).clip(-127, 127).astype(np.int8)


def templates(n: int, seed: int = 0, like: Sequence[Template] | None = None) -> list[Template]:
    """Templates of strangers, from a `TemplateSource`.

    Parameters
    ----------
    n : int
    seed : int
        The same one gives the same templates.
    like : sequence of Template, optional
        Examples of the scheme and the camera.

    Examples
    --------
    >>> from fastiris import compare
    >>> compare(*templates(2)).is_match
    False
    """
    return TemplateSource(like).draw(n, seed)
