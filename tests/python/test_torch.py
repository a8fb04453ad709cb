"""Gradients, the operator's registration, compilation, streams and CUDA graphs."""

import numpy as np
import plinalg as pl
import pytest

torch = pytest.importorskip("torch")
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="PyTorch has no GPU")


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=needs_gpu)])
def device(request):
    torch.manual_seed(3)
    return request.param


def h(a):
    return pl.matrix_transpose(a).conj()


def unit(a):
    return pl.matrix_power(a, 0)


def definite(a):
    return a @ h(a) + unit(a)


def regular(a):
    return a + 4 * unit(a)


def squares(a):
    return a * a.conj()


def svd_parts(a, check):
    u, s, vh = pl.svd(a, False, check=check)
    return squares(u), s, squares(vh), u @ vh


def truncated_parts(a, check):
    u, s, vh, _, discarded = pl.truncated_svd(a, 2, check=check)
    return u @ vh, s, discarded


def eigh_parts(*a, **options):
    w, v = pl.eigh(*a, **options)
    return w, squares(v)


# Each takes `check` and its inputs: square, tall, wide, or two columns beside a square or tall one.
CASES = {
    "matmul": (lambda c, a, b: pl.matmul(a, b), "ts"),
    "solve": (lambda c, a, b: pl.solve(regular(a), b, check=c), "sb"),
    "solve_spd": (lambda c, a, b: pl.solve_spd(definite(a), b, check=c), "sb"),
    "solve_triangular": (lambda c, a, b: pl.solve_triangular(regular(a), b, "C", check=c), "sb"),
    "solve_unit": (lambda c, a, b: pl.solve_triangular(a, b, 0, True, True, check=c), "sb"),
    "cho_solve": (
        lambda c, a, b: pl.cho_solve(pl.cho_factor(definite(a), check=c), b, check=c),
        "sb",
    ),
    "inv": (lambda c, a: pl.inv(regular(a), check=c), "s"),
    "det": (lambda c, a: pl.det(a, check=c), "s"),
    "slogdet": (lambda c, a: pl.slogdet(regular(a), check=c), "s"),
    "cholesky": (lambda c, a: pl.cholesky(definite(a), check=c), "s"),
    "cholesky-upper": (lambda c, a: pl.cholesky(a + 9 * unit(a), upper=True, check=c), "s"),
    "qr": (lambda c, a: pl.qr(a, check=c), "t"),
    "qr-wide": (lambda c, a: pl.qr(a, check=c), "w"),
    "qr-r": (lambda c, a: pl.qr(a, "r", check=c), "t"),
    "lstsq": (lambda c, a, b: pl.lstsq(a, b, check=c)[:2], "tc"),
    "lstsq-wide": (lambda c, a, b: pl.lstsq(a, b, check=c).x, "wb"),
    "lstsq-cut": (lambda c, a, b: pl.lstsq(a, b, 0.8, check=c).x, "tc"),
    "pinv": (lambda c, a: pl.pinv(a, check=c), "t"),
    "pinv-cut": (lambda c, a: pl.pinv(a, 0.8, check=c), "w"),
    "eigh": (lambda c, a: eigh_parts(a + h(a), check=c), "s"),
    "eigh-lower": (lambda c, a: eigh_parts(a, "L", check=c), "s"),
    "eigh-b": (lambda c, a, b: eigh_parts(a + h(a), b=definite(b), check=c), "ss"),
    "eigvalsh-b": (lambda c, a, b: pl.eigvalsh(a + h(a), b=definite(b), check=c), "ss"),
    "svd": (lambda c, a: svd_parts(a, c), "t"),
    "svd-wide": (lambda c, a: svd_parts(a, c), "w"),
    "svdvals": (lambda c, a: pl.svdvals(a, check=c), "w"),
    "truncated_svd": (lambda c, a: truncated_parts(a, c), "t"),
    "expm": (lambda c, a: pl.expm(a, check=c), "s"),
    "sqrtm": (lambda c, a: pl.sqrtm(definite(a), check=c), "s"),
    "powm": (lambda c, a: pl.powm(a + h(a), 3, check=c), "s"),
    "logm": (lambda c, a: pl.logm(definite(a), check=c), "s"),
    "polar": (lambda c, a: pl.polar(a, check=c), "t"),
    "polar-wide": (lambda c, a: pl.polar(a, check=c), "w"),
    "norms": (lambda c, a: (pl.matrix_norm(a), pl.matrix_norm(a, ord=1), pl.trace(a)), "t"),
    "sum_items": (lambda c, a: pl.sum_items(a, 1), "t"),
}
for trans in range(3):
    CASES[f"lu_solve-{trans}"] = (
        lambda c, a, b, t=trans: pl.lu_solve(pl.lu_factor(a, check=c), b, t, check=c),
        "sb",
    )


def flat_case(name, form, dtype, device, check=True):
    """The function on flat tensors, and those."""
    function, kinds = CASES[name]
    n = np.array([3, 3] if form == "stack" else [2, 1, 3])
    sides = {
        "s": (n, n),
        "t": (n + 1, n),
        "w": (n, n + 1),
        "b": (n, 0 * n + 2),
        "c": (n + 1, 0 * n + 2),
    }
    shapes = [sides[kind] for kind in kinds]
    firsts = [(int(rows[0]), int(cols[0])) for rows, cols in shapes]

    def run(*flat):
        if form == "stack":
            given = [x.reshape(-1, *shape) for x, shape in zip(flat, firsts, strict=True)]
        else:
            given = [pl.Ragged(x, *shape) for x, shape in zip(flat, shapes, strict=True)]
        results = function(check, *given)
        results = results if isinstance(results, tuple) else (results,)
        return tuple(x.values if isinstance(x, pl.Ragged) else x for x in results)

    lengths = [int(rows @ cols) for rows, cols in shapes]
    return run, [torch.randn(n, dtype=dtype, device=device, requires_grad=True) for n in lengths]


def gradients(run, inputs):
    loss = sum((x * (x + 1).conj()).real.sum() for x in run(*inputs))
    return torch.autograd.grad(loss, inputs)


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("form", ["stack", "ragged"])
def test_passes_gradcheck(name, form, device):
    for dtype in (torch.float64, torch.complex128):
        assert torch.autograd.gradcheck(*flat_case(name, form, dtype, device), fast_mode=True)


@pytest.mark.parametrize("name", ["solve", "cholesky", "eigh", "slogdet"])
def test_has_second_derivatives(name, device):
    for form in ("stack", "ragged"):
        assert torch.autograd.gradgradcheck(
            *flat_case(name, form, torch.float64, device), fast_mode=True
        )


def test_gradients_add_up_over_shared_operands(device):
    def leaves(*shapes):
        return [
            torch.randn(shape, dtype=torch.float64, device=device, requires_grad=True)
            for shape in shapes
        ]

    def check(function, *shapes):
        assert torch.autograd.gradcheck(function, leaves(*shapes), fast_mode=True)

    check(lambda a, b: pl.solve(regular(a), b), (2, 1, 3, 3), (4, 3, 2))
    check(lambda a, b: pl.solve(regular(a), b), (3, 3), (3,))
    check(lambda a, b: (pl.Ragged(a, [1, 3], 2) @ b).values, (8,), (2, 3))
    check(lambda a: pl.Ragged.from_padded(a, [1, 2], 2).to_padded(), (2, 3, 3))
    lists = pl.Ragged(torch.tensor([0, 2, 2], device=device), [2, 1])
    check(lambda a: pl.scatter_add(pl.gather(a, lists, lists), lists, lists, shape=(3, 3)), (3, 3))


@pytest.mark.parametrize(
    "function", [pl.sqrtm, pl.invsqrtm, pl.logm, pl.expm, lambda a: pl.polar(a).u]
)
def test_gradients_are_right_at_repeated_eigenvalues(function, device):
    q = torch.linalg.qr(torch.randn(4, 4, dtype=torch.float64)).Q
    for gap in (0, 1e-13, 1e-7):
        a = (q * q.new_tensor([2, 2 + gap, 2, 5]) @ q.T).to(device).requires_grad_()
        assert torch.autograd.gradcheck(lambda x: function((x + x.T) / 2), a, atol=1e-7, rtol=1e-6)


def rebuilt_from_eigh(a):
    w, v = pl.eigh((a + a.mT) / 2)
    return v * w.exp() @ v.mT


def rebuilt_from_svd(a, rank=3):
    u, s, vh, *_ = pl.truncated_svd(a, rank)
    return u * s @ vh


def projector(a):
    v = pl.eigh((a + a.mT) / 2).eigenvectors[:, 1:]
    return v @ v.mT


@pytest.mark.parametrize("function", [rebuilt_from_eigh, rebuilt_from_svd, projector])
def test_products_of_the_vectors_have_their_gradient_at_a_tie(function, device):
    for q in (torch.eye(4), torch.randn(4, 4)):
        q = torch.linalg.qr(q.double()).Q
        a = (q * q.new_tensor([2, 2, 1, 3]) @ q.T).to(device).requires_grad_()
        weights = torch.randn_like(a)
        assert torch.autograd.gradcheck(lambda x, w=weights: (function(x) * w).sum(), a, atol=1e-6)


def test_a_tie_that_leaves_the_gradient_unknown_gives_nan(device):
    a = torch.diag(torch.tensor([2.0, 2, 1], device=device)).requires_grad_()
    w, v = pl.eigh(a)
    ((v * w @ v.mT * torch.rand_like(a)).sum() + 100 * w.sum()).backward()
    assert a.grad.isnan().any()


def test_small_values_beside_a_large_one_are_no_ties(device):
    a = torch.diag(torch.tensor([1, 5e-6, 1e-6], device=device)).requires_grad_()
    rebuilt_from_svd(a).sum().backward()
    torch.testing.assert_close(a.grad, torch.ones_like(a))


def test_takes_what_training_loops_do(device):
    a = torch.eye(3, dtype=torch.float64, device=device, requires_grad=True)

    def gradient(result):
        return torch.autograd.grad(result.sum(), a)[0]

    assert (gradient(pl.matmul(a, a).add_(1)) == 2).all()
    assert not gradient(pl.solve(a, a) * torch.inf).isfinite().any()
    assert (gradient(pl.inv(a).sgn()) == 0).all()
    assert (gradient(pl.scatter_add(a, torch.tensor([0, 0, 1], device=device), shape=3)) == 1).all()


def test_says_what_has_no_gradient(device):
    a = torch.randn(3, 2, dtype=torch.float64, device=device, requires_grad=True)
    with pytest.raises(NotImplementedError, match="full_matrices=False"):
        pl.svd(a).U.sum().backward()
    with pytest.raises(NotImplementedError, match="exponent"):
        pl.powm(a.mT @ a, a[0, 0])
    with pytest.raises(TypeError, match="vmap"):
        torch.vmap(pl.pinv)(a[None])
    with torch.autograd.forward_ad.dual_level(), pytest.raises(TypeError, match="forward-mode"):
        pl.pinv(torch.autograd.forward_ad.make_dual(a.detach(), a.detach()))


@pytest.mark.parametrize("form", ["stack", "ragged"])
def test_passes_opcheck(form, device, monkeypatch):
    from plinalg import _torch

    run_eagerly, calls = _torch.run, {}

    def recorded(name, inputs, *others):
        calls.setdefault(
            name, ([x.detach().clone().requires_grad_(x.requires_grad) for x in inputs], *others)
        )
        return run_eagerly(name, inputs, *others)

    with monkeypatch.context() as patch:
        patch.setattr(_torch, "run", recorded)
        for name in CASES:
            run, inputs = flat_case(name, form, torch.float64, device)
            run(*inputs)
    assert len(calls) > 20
    for name, arguments in calls.items():
        torch.library.opcheck(_torch.call, (name, *arguments))


def test_compiles_stacks_into_one_graph(device):
    def likelihood(a, y):
        lower = pl.cholesky(pl.matmul(a, a.mT) + torch.eye(3, device=a.device))
        w, _ = pl.eigh(lower.mT @ lower)
        return (
            (y * pl.cho_solve((lower, True), y)).sum() + w.log().sum() + pl.lstsq(a, y).x.sum(),
        )

    compiled = torch.compile(likelihood, fullgraph=True)
    inputs = [
        torch.randn(5, 3, k, dtype=torch.float64, device=device, requires_grad=True) for k in (3, 1)
    ]
    torch.testing.assert_close(gradients(compiled, inputs), gradients(likelihood, inputs))


@pytest.mark.parametrize("name", ["solve", "truncated_svd", "expm"])
@pytest.mark.parametrize("form", ["stack", "ragged"])
def test_compiles(name, form, device):
    torch.compiler.reset()
    run, inputs = flat_case(name, form, torch.float64, device)
    compiled = torch.compile(run, backend="aot_eager", fullgraph=form == "stack")
    torch.testing.assert_close(gradients(compiled, inputs), gradients(run, inputs))


@needs_gpu
@pytest.mark.parametrize("name", [name for name in CASES if name != "sum_items"])
@pytest.mark.parametrize("form", ["stack", "ragged"])
def test_runs_in_a_cuda_graph(name, form):
    if (name, form) == ("truncated_svd", "ragged"):
        pytest.skip("its ranks are read")
    torch.manual_seed(3)
    run, inputs = flat_case(name, form, torch.float64, "cuda", check=False)
    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        gradients(run, inputs)
        with torch.cuda.graph(graph, stream=stream):
            found = gradients(run, inputs)
        for x in inputs:
            x.detach().normal_()
        graph.replay()
        torch.testing.assert_close(found, gradients(run, inputs))


def test_a_gradient_keeps_a_value_just_above_the_cutoff(device):
    # In single precision 0.1 is a little more than a tenth.
    a = torch.tensor([[1, 0], [0, 0.1]], device=device, requires_grad=True)
    (found,) = torch.autograd.grad(pl.pinv(a, 0.1).sum(), a)
    torch.testing.assert_close(found, torch.autograd.grad(torch.linalg.inv(a).sum(), a)[0])


@needs_gpu
def test_works_on_the_current_stream():
    a = torch.zeros(100, 3, 3, dtype=torch.float64, device="cuda")
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        pl.inv(a, check=False)
        torch.cuda._sleep(10**8)
        a += 4 * torch.eye(3, device="cuda")
        inverse = pl.inv(a, check=False)
        assert not torch.cuda.current_stream().query()
        assert inverse.sum().item() == 75
