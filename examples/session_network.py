"""A two-layer network, split over workers by tensor parallelism, and checked against NumPy.

python3 session_network.py thread
python3 session_network.py process
oshrun -n 5 python3 session_network.py job
"""

import sys

import isomem
import numpy as np
import numpy.typing as npt

Matrix = npt.NDArray[np.float32]

BATCH, INPUTS, HIDDEN, OUTPUTS = 16, 64, 240, 10


def forward(inputs: Matrix, first: Matrix, second: Matrix) -> Matrix:
    """Each row of `first` and of `second` belongs to one hidden unit, so a worker has some rows."""
    return np.maximum(inputs @ first.T, 0) @ second


def main(kind: str) -> None:
    random = np.random.default_rng(1)
    first = random.standard_normal((HIDDEN, INPUTS), np.float32)
    second = random.standard_normal((HIDDEN, OUTPUTS), np.float32)

    with isomem.Session(None if kind == "job" else 4, kind) as session:
        weights = [session.scatter(session.put(each, worker=0)) for each in (first, second)]
        inputs = session.empty((BATCH, INPUTS), np.float32)
        for _ in range(3):
            batch = random.standard_normal((BATCH, INPUTS), np.float32)
            session.copy_to(inputs, batch)
            session.broadcast(inputs, out=inputs)
            outputs = session.allreduce(session.call(forward, inputs, *weights))
            expected = forward(batch, first, second)
            for worker in range(session.workers):
                np.testing.assert_allclose(outputs.get(worker), expected, rtol=1e-4, atol=1e-2)
        print(f"The outputs of {session.workers} workers match NumPy's.")


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else "process")
