"""Newton's method with a backtracking line search.

It is not `scipy.optimize`, because importing that takes longer than these small fits.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np


class NewtonResult(NamedTuple):
    parameters: np.ndarray
    converged: bool


def minimize_loss(
    compute_loss: Callable[[np.ndarray], float],
    compute_step: Callable[[np.ndarray], np.ndarray],
    initial_parameters: np.ndarray,
    *,
    is_converged: Callable[[np.ndarray], bool],
    max_iterations: int,
    loss_tolerance: float = 0.0,
) -> NewtonResult:
    """Minimize a convex loss, halving each Newton step until it does not increase the loss.

    Parameters
    ----------
    compute_loss, compute_step : callable
        Map parameters to the loss, and to the undamped Newton step.
    initial_parameters : ndarray of shape (n_parameters,)
    is_converged : callable
        Maps a step to whether it is small enough to be the last.
    max_iterations : int
    loss_tolerance : float, default=0.0
        The increase of the loss that is accepted as rounding error.

    Returns
    -------
    NewtonResult
        The last iterate, and whether `is_converged` held within `max_iterations`.
    """
    parameters = initial_parameters
    for _ in range(max_iterations):
        step = compute_step(parameters)
        if not is_converged(step):
            max_loss = compute_loss(parameters) + loss_tolerance
            while not is_converged(step) and compute_loss(parameters + step) > max_loss:
                step = step / 2
        parameters = parameters + step
        if is_converged(step):
            return NewtonResult(parameters, converged=True)
    return NewtonResult(parameters, converged=False)
