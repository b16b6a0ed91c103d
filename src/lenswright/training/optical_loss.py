"""The compiled tracer as a function that torch can differentiate."""

from typing import Any

import torch

from lenswright.generator import loss_kernel
from lenswright.generator.batch import LensBatch
from lenswright.generator.loss_kernel import Arrays
from lenswright.generator.scoring import (
    RayPattern,
    Traced,
    blank_results,
    kernel_inputs,
    run_on_cpu,
)

_MOST_GPU_THREADS = 8192  # each needs about 40 kB of scratch


def trace_with_gradients(lenses: LensBatch, pattern: RayPattern) -> Traced:
    """Trace a batch of tensors on the device where they are.

    Gradients reach the curvatures, thicknesses and indices, also by way of the pupil's position.
    """
    results = _Trace.apply(pattern, *kernel_inputs(lenses))  # type: ignore[no-untyped-call]
    return Traced.of(*results)


def temper_gradients(outputs: torch.Tensor) -> torch.Tensor:
    """Cut each lens's gradient to three times the median. A lens is the last two axes.

    One lens near ray failure would otherwise drown the rest of its batch.
    """

    def temper(gradient: torch.Tensor) -> torch.Tensor:
        size = gradient.square().sum((-2, -1), keepdim=True).sqrt()
        return gradient * (3 * size.median() / (size + 1e-30)).clamp(max=1)

    outputs.register_hook(temper)  # type: ignore[no-untyped-call]
    return outputs


class _Trace(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, pattern: RayPattern, *inputs: torch.Tensor) -> Arrays:
        curvature, thickness, index, count, beam = _doubles(inputs)
        ctx.lenses, ctx.pattern = (curvature, thickness, index, count.long(), beam), pattern
        ctx.results = blank_results(curvature, pattern)
        _run("score_lenses", pattern, ctx.lenses, ctx.results)
        outputs = tuple(result.to(inputs[0].dtype, copy=True) for result in ctx.results)
        ctx.mark_non_differentiable(outputs[1])
        return outputs

    @staticmethod
    def backward(ctx: Any, *by_results: torch.Tensor) -> Arrays:
        slopes = tuple(torch.zeros_like(ctx.lenses[i]) for i in (0, 1, 2, 4))
        seeds = _doubles(by_results[::2])
        _run("pull_back_lenses", ctx.pattern, ctx.lenses, ctx.results, seeds, slopes)
        curvature, thickness, index, beam = (slope.to(by_results[0].dtype) for slope in slopes)
        return None, curvature, thickness, index, None, beam


def _doubles(tensors: Arrays) -> Arrays:
    return tuple(tensor.detach().double().contiguous() for tensor in tensors)


def _run(name: str, pattern: RayPattern, *groups: Arrays) -> None:
    if groups[0][0].is_cuda:
        run_on_gpu(name, pattern, *groups)
        return
    arrays = (tuple(tensor.numpy() for tensor in group) for group in groups)
    run_on_cpu(getattr(loss_kernel, name), pattern, torch.get_num_threads(), *arrays)


def run_on_gpu(name: str, pattern: RayPattern, lenses: Arrays, *rest: Arrays) -> None:
    """Both libraries use the default stream, so neither has to wait for the other."""
    from lenswright.generator import loss_cuda

    (count, surfaces), device = lenses[0].shape, lenses[0].device
    threads = min(count + -count % loss_cuda.BLOCK, _MOST_GPU_THREADS)
    scratch = torch.empty(
        threads, pattern.scratch_size(surfaces), dtype=torch.float64, device=device
    )
    rays = tuple(torch.as_tensor(array, device=device) for array in pattern.arrays)
    loss_cuda.launch(getattr(loss_cuda, name), scratch, lenses, rays, *rest)
