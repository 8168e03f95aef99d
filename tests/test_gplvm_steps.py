"""Each step of the GP-LVM against finite differences, GPy, brute force or an exact answer."""

import GPy
import numpy as np
import pytest
from numpy.testing import assert_allclose
from paramz.optimization.scg import SCG
from scipy.optimize import approx_fprime, rosen, rosen_der
from sklearn.decomposition import PCA

from shmlib.detectors import gplvm
from shmlib.detectors.gplvm import covariance, sparse
from shmlib.detectors.gplvm.optimisers import scaled_conjugate_gradients
from shmlib.detectors.gplvm.table import SplineTable

KERNELS = {
    "rbf": gplvm.RBF(variance=1.3, gamma=0.7, bias=0.2, white=0.05),
    "gaussian": gplvm.Gaussian(gamma=0.7, white=0.05),
    "polynomial": gplvm.Polynomial(degree=3, white=0.05),
    "linear": gplvm.Linear(white=0.05),
}
RBF = KERNELS["rbf"]


def in_gpy(name, dims=2):
    bell = GPy.kern.RBF(dims, 1.3 if name == "rbf" else 1.0, lengthscale=0.7**-0.5)
    return {
        "rbf": bell + GPy.kern.Bias(dims, 0.2),
        "gaussian": bell.copy(),
        "polynomial": GPy.kern.Poly(dims, order=3),
        "linear": GPy.kern.Linear(dims),
    }[name]


def sample(count, seed=0):
    rng = np.random.default_rng(seed)
    latents = rng.normal(size=(count, 2))
    return latents, np.sin(latents @ rng.normal(size=(2, 4))) + 0.1 * rng.normal(size=(count, 4))


@pytest.mark.parametrize("kernel", KERNELS.values(), ids=KERNELS)
def test_gradients_match_finite_differences(kernel):
    latents, rows = sample(15)
    _, by_values, by_latents = gplvm.log_likelihood(kernel, latents, rows)

    def at(point):
        logs, moved = np.split(point, [len(by_values)])
        return gplvm.log_likelihood(kernel.with_log_values(logs), moved.reshape(-1, 2), rows)[0]

    numeric = approx_fprime(np.append(kernel.log_values, latents), at, 1e-7)
    assert_allclose(np.append(by_values, by_latents), numeric, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("kernel", KERNELS.values(), ids=KERNELS)
def test_the_low_rank_form_gives_the_dense_equations(kernel):
    latents, rows = sample(300)
    factorise = covariance.Factoriser(rows)
    # The second call reuses the pivots, and the third has outgrown them.
    for moved in 0.4 * latents, 0.401 * latents, 0.6 * latents[::-1]:
        found, dense = factorise(kernel, moved), covariance.Dense(kernel, moved, rows)
        assert isinstance(found, covariance.LowRank)
        matrix = kernel(moved, moved) + covariance.noise_variance(kernel, moved) * np.eye(300)
        for form in found, dense:
            assert form.log_determinant == pytest.approx(np.linalg.slogdet(matrix)[1])
            assert form.misfit == pytest.approx(np.vdot(rows, np.linalg.solve(matrix, rows)))
        for ours, theirs in zip(found.gradients(), dense.gradients(), strict=True):
            assert_allclose(ours, theirs, rtol=1e-5, atol=1e-4)


def test_a_kernel_of_high_rank_is_factorised_densely():
    latents, rows = sample(100)
    assert isinstance(covariance.Factoriser(rows)(RBF, 10 * latents), covariance.Dense)


@pytest.mark.parametrize("steps", [1, 3, 10])
def test_scaled_conjugate_gradients_take_gpys_steps_on_a_parabola(steps):
    scales, start = np.geomspace(1, 1000, 30), np.ones(30)
    value, slope = (lambda x: x @ (scales * x) / 2), (lambda x: scales * x)
    ours = scaled_conjugate_gradients(lambda x: (value(x), lambda: slope(x)), start, steps)
    assert_allclose(ours, SCG(value, slope, start, maxiters=steps)[0], atol=1e-4)


def test_scaled_conjugate_gradients_follow_a_curved_valley():
    start = np.array([-1.2, 1, 0.5])
    found = scaled_conjugate_gradients(lambda x: (rosen(x), lambda: rosen_der(x)), start, 500)
    assert_allclose(found, 1, atol=0.02)


def test_the_joint_fit_climbs_as_high_as_gpys_optimiser_on_the_dense_equations():
    rows = sample(200)[1]
    rows -= rows.mean(axis=0)
    start, kernel = PCA(2, whiten=True).fit_transform(rows), gplvm.RBF()

    def cost(point):
        moved = point[4:].reshape(-1, 2)
        value, by_values, by_latents = gplvm.log_likelihood(
            kernel.with_log_values(point[:4]), moved, rows
        )
        return np.sum(moved**2) / 2 - value, np.append(-by_values, moved - by_latents)

    first = np.append(kernel.log_values, start)
    theirs = SCG(lambda x: cost(x)[0], lambda x: cost(x)[1], first, maxiters=200)[0]
    fitted, latents, _ = gplvm.maximise_likelihood(kernel, start, rows, optimiser="scg", joint=True)
    falls = [cost(first)[0] - cost(x)[0] for x in (np.append(fitted.log_values, latents), theirs)]
    assert falls[0] > 0.98 * falls[1]


@pytest.mark.parametrize("name", KERNELS)
def test_likelihood_and_subset_of_data_match_gpy(name):
    latents, rows = sample(150)
    new = 2 * sample(600, seed=1)[0]
    peer = GPy.models.GPRegression(latents, rows, in_gpy(name), noise_var=0.05)
    value = gplvm.log_likelihood(KERNELS[name], latents, rows)[0]
    assert value == pytest.approx(peer.log_likelihood(), rel=1e-5)
    mean, variance = gplvm.Posterior(KERNELS[name], latents, latents, rows).predict(new)
    assert_allclose(mean, peer.predict(new)[0], atol=1e-4)
    assert_allclose(variance, peer.predict(new)[1][:, 0], rtol=1e-4)


def test_subset_of_regressors_matches_gpy():
    latents, rows = sample(700)
    active, new = latents[gplvm.select_active(RBF, latents, 20)], sample(50, seed=1)[0]
    peer = GPy.models.SparseGPRegression(latents, rows, in_gpy("rbf"), Z=active)
    peer.likelihood.variance = 0.05
    mean, variance = gplvm.Posterior(RBF, active, latents, rows).predict(new)
    assert_allclose(mean, peer.predict(new)[0], atol=1e-5)
    assert_allclose(variance, peer.predict(new)[1][:, 0], rtol=1e-4)


@pytest.mark.parametrize("kernel", KERNELS.values(), ids=KERNELS)
@pytest.mark.parametrize("shortlist", [10, 100])
def test_each_active_point_adds_the_most_information(kernel, shortlist, monkeypatch):
    monkeypatch.setattr(sparse, "SHORTLIST", shortlist)
    latents = sample(80)[0]
    covariance = kernel(latents, latents) + kernel.white * np.eye(80)
    active = gplvm.select_active(kernel, latents, 30, first=7).tolist()
    assert len(set(active)) == 30
    for step, chosen in enumerate(active):
        information = {
            point: np.linalg.slogdet(covariance[np.ix_(*[[*active[:step], point]] * 2)])[1]
            for point in set(range(80)) - set(active[:step])
        }
        assert information[chosen] == pytest.approx(max(information.values()), abs=1e-7)


def test_both_optimisers_reach_the_optimum_of_gpy():
    latents, rows = sample(80)
    peer = GPy.models.GPRegression(latents, rows, in_gpy("rbf"))
    peer.optimize()
    for optimiser in ["lbfgs", "scg"]:
        kernel, _, value = gplvm.maximise_likelihood(
            gplvm.RBF(), latents, rows, optimiser=optimiser
        )
        assert value == pytest.approx(peer.log_likelihood(), abs=0.1)
        assert kernel.white == pytest.approx(peer.likelihood.variance[0], rel=0.02)


def test_the_linear_kernel_finds_the_principal_components():
    start, rows = sample(40)
    rows -= rows.mean(axis=0)
    latents = gplvm.maximise_likelihood(gplvm.Linear(), start, rows, joint=True)[1]
    pca = PCA(2).fit(rows)
    projected = latents @ np.linalg.lstsq(latents, rows)[0]
    assert_allclose(projected, pca.inverse_transform(pca.transform(rows)), atol=0.02)


def test_augmented_distances_within_and_across_domains():
    z, other = np.array([[1.0, 2.0]]), np.array([[0.5, -1.0]])
    apart = np.sum((z - other) ** 2)
    within = gplvm.augment(z, True) - gplvm.augment(other, True)
    across = gplvm.augment(z, False) - gplvm.augment(other, True)
    assert np.sum(within**2) == pytest.approx(2 * apart)
    assert np.sum(across**2) == pytest.approx(apart + np.sum(z**2) + np.sum(other**2))
    mixed = gplvm.augment(np.array([[3.0], [4.0]]), [False, True])
    assert mixed.tolist() == [[3, 3, 0], [4, 0, 4]]


def test_the_table_is_exact_for_cubics_on_uneven_cells():
    edges = [np.sinh(np.linspace(-2, 2, 7)), np.linspace(-2, 3, 5), np.geomspace(0.1, 4, 9)]
    table = SplineTable(lambda p: (p[:, 0] ** 3 * p[:, 1] + p[:, 1] ** 2 * p[:, 2])[:, None], edges)
    x, y, z = points = np.random.default_rng(0).uniform(table.low, table.high, (3, 50))
    value, first, second = table(points)
    assert_allclose(value[0], x**3 * y + y**2 * z)
    assert_allclose(first[:, 0], [3 * x**2 * y, x**3 + 2 * y * z, y**2])
    expected = [[6 * x * y, 3 * x**2, 0 * x], [3 * x**2, 2 * z, 2 * y], [0 * x, 2 * y, 0 * x]]
    assert_allclose(second[:, :, 0], expected, atol=1e-9)


def test_the_search_takes_the_better_of_two_close_branches():
    # A spiral: the nearest optimum is often one turn away from the best.
    latents = np.linspace(-2, 2, 200)[:, None]
    rows = (3 + latents) * np.hstack([np.cos(5 * latents), np.sin(5 * latents)])
    kernel = gplvm.RBF(variance=9, gamma=8, white=0.01)
    manifold = gplvm.Manifold(gplvm.Posterior(kernel, latents, latents, rows), latents, None)
    new = np.random.default_rng(0).uniform(-6, 6, (500, 2))
    grid = np.linspace(-5, 5, 20_001)[:, None]
    mean, variance = manifold.predict(grid)
    rest = np.log(variance) + grid[:, 0] ** 2 / 2
    best = [np.min(np.sum((row - mean) ** 2, axis=1) / variance / 2 + rest) for row in new]
    assert_allclose(manifold.objective(manifold.locate(new), new), best, atol=0.01)


@pytest.mark.parametrize("make", [lambda: gplvm.RBF(gamma=0), lambda: gplvm.Polynomial(degree=1.5)])
def test_impossible_kernel_values_are_refused(make):
    with pytest.raises(ValueError, match="must be"):
        make()
