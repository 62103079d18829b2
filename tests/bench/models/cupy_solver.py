"""Steps a reaction-diffusion system forward in time, with CuPy."""

import cupy
import harness

SIZE = 4096


def laplacian(centre, north, south, west, east):
    return north + south + west + east - 4 * centre


def react(u, v, spread_u, spread_v):
    rate = u * v * v
    return u + 0.16 * spread_u - rate + 0.035 * (1 - u), v + 0.08 * spread_v + rate - 0.1 * v


def neighbours(field):
    return field[1:-1, 1:-1], field[:-2, 1:-1], field[2:, 1:-1], field[1:-1, :-2], field[1:-1, 2:]


def run(fixes: set[str]) -> float:
    kind = cupy.float32 if "precision" in fixes else cupy.float64
    u, v = cupy.ones((SIZE, SIZE), kind), cupy.random.random((SIZE, SIZE), kind) / 4
    compiled = cupy.fuse() if "compile" in fixes else lambda function: function
    spread, reaction, means = compiled(laplacian), compiled(react), []

    def step() -> None:
        inner_u, inner_v = u[1:-1, 1:-1], v[1:-1, 1:-1]
        inner_u[...], inner_v[...] = reaction(
            inner_u, inner_v, spread(*neighbours(u)), spread(*neighbours(v))
        )
        means.append(v.mean() if "sync" in fixes else float(v.mean()))

    return harness.timed_ms(step, cupy.cuda.Device().synchronize, 300)


harness.main(run)
