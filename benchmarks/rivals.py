"""The work of each kernel, done as well as the established libraries allow."""

import cv2
import faiss
import numpy as np
import simsimd
from sklearn.metrics import pairwise_distances_argmin
from sklearn.metrics.pairwise import additive_chi2_kernel

from fastiris import kernels
from fastiris.kernels import gabor

cv2.setNumThreads(1)
faiss.omp_set_num_threads(1)
if kernels.active_tier() == "avx2":
    for capability in ("skylake", "ice", "genoa", "sapphire", "turin"):
        simsimd.disable_capability(capability)


def separable_terms():
    """For each scale, the (along the angle, along the radius) taps of 5 cos·cos and 3 sin·sin terms."""
    scales = []
    for wavelength, sigma, radius in zip(gabor.WAVELENGTHS_PX, gabor.SIGMAS_PX, gabor.RADII_PX, strict=True):
        t = np.arange(-radius, radius + 1)
        envelope = np.exp(-(t**2) / (2 * sigma**2)) / (np.sqrt(2 * np.pi) * sigma)
        terms = []
        for wave, orientations in ((np.cos, range(5)), (np.sin, range(1, 4))):
            for k in orientations:
                phases = 2 * np.pi / wavelength * t
                along_angle = envelope * wave(phases * np.cos(k * np.pi / 8))
                along_radius = envelope * wave(phases * np.sin(k * np.pi / 8))
                terms.append([np.float32(along_angle), np.float32(along_radius)])
        scales.append(terms)
    return scales


class TextonHistogram:
    """OpenCV's separable filters, shared between mirrored orientations, into buffers that are kept."""

    def __init__(self, textons, shape):
        self.terms = separable_terms()
        self.textons = np.float32(textons)
        self.planes = np.ones((41, *shape), np.float32)  # the last plane carries the textons' norms into the product
        self.weights = np.vstack([self.textons.T, -0.5 * (self.textons**2).sum(1)])
        self.index = faiss.IndexFlatL2(40)
        self.index.add(self.textons)

    def responses(self, pixels):
        source = np.float32(pixels)
        for scale, terms in enumerate(self.terms):
            reach = len(terms[0][0]) // 2
            out = self.planes[8 * scale :]
            padded = cv2.copyMakeBorder(source, 0, 0, reach, reach, cv2.BORDER_WRAP)
            passes = [cv2.sepFilter2D(padded, cv2.CV_32F, *taps)[:, reach:-reach] for taps in terms]
            out[0] = passes[0]
            out[4] = passes[4]
            for k in (1, 2, 3):
                cv2.subtract(passes[k], passes[4 + k], out[k])
                cv2.add(passes[k], passes[4 + k], out[8 - k])
        return self.planes.reshape(41, -1).T

    def vectors(self, pixels):
        """The 40 responses of each pixel, in a contiguous row."""
        return cv2.transpose(self.responses(pixels).T[:40])

    def counts(self, labels):
        return np.bincount(labels, minlength=len(self.textons))

    def numpy(self, pixels):
        vectors = self.responses(pixels)
        chunks = [(vectors[i : i + 1024] @ self.weights).argmax(1) for i in range(0, len(vectors), 1024)]
        return self.counts(np.concatenate(chunks))

    def faiss(self, pixels):
        return self.counts(self.index.assign(self.vectors(pixels), 1).ravel())

    def sklearn(self, pixels):
        return self.counts(pairwise_distances_argmin(self.vectors(pixels), self.textons))


def box_pyramid(blocks):
    """Rows first, which are contiguous; in chunks that stay in cache."""
    if len(blocks) > 512:
        return np.concatenate([box_pyramid(blocks[i : i + 512]) for i in range(0, len(blocks), 512)])
    low = high = blocks
    counts = np.empty((4, len(blocks)))
    for level in range(4):
        low = np.minimum(low[:, ::2], low[:, 1::2])
        high = np.maximum(high[:, ::2], high[:, 1::2])
        low = np.minimum(low[..., ::2], low[..., 1::2])
        high = np.maximum(high[..., ::2], high[..., 1::2])
        boxes = (high >> (level + 1)) - (low >> (level + 1))
        counts[level] = boxes.reshape(len(blocks), -1).sum(1, np.uint16) + (256 >> (2 * level))
    return np.array([0.3, 0.1, -0.1, -0.3]) @ np.log2(counts)


def chi_square(a, b):
    return -additive_chi2_kernel(a, b)


def simsimd_hamming(variants, codes):
    """The gallery goes first, so that each of its rows is read from memory once."""
    return np.asarray(simsimd.cdist(codes, variants, metric="hamming", dtype="bin8", threads=1)).min(1)


def faiss_hamming(variants, codes):
    return faiss.knn_hamming(codes, variants, 1)[0][:, 0]
