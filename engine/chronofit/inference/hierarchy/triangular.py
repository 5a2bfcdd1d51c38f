"""Cholesky factors and their solutions for many small matrices, which are the last axis."""

import math

from chronofit.core.arrays import Floats
from chronofit.core.jit import kernel


@kernel
def cholesky(U: Floats) -> None:
    """The lower factors, in place, with the reciprocals of their diagonals."""
    for j in range(len(U)):
        for k in range(j, len(U)):
            for m in range(j):
                for i in range(U.shape[2]):
                    U[k, j, i] -= U[k, m, i] * U[j, m, i]
            for i in range(U.shape[2]):
                U[k, j, i] = 1 / math.sqrt(U[j, j, i]) if k == j else U[k, j, i] * U[j, j, i]


@kernel
def forward(U: Floats, x: Floats) -> None:
    """x becomes U^-1 x."""
    for j in range(len(U)):
        for m in range(j):
            for i in range(U.shape[2]):
                x[j, i] -= U[j, m, i] * x[m, i]
        for i in range(U.shape[2]):
            x[j, i] *= U[j, j, i]


@kernel
def backward(U: Floats, x: Floats) -> None:
    """x becomes U'^-1 x."""
    for j in range(len(U) - 1, -1, -1):
        for m in range(j + 1, len(U)):
            for i in range(U.shape[2]):
                x[j, i] -= U[m, j, i] * x[m, i]
        for i in range(U.shape[2]):
            x[j, i] *= U[j, j, i]
