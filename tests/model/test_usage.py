import numpy as np

from clonaire.model.usage import _fits


def test_fits_are_sums_of_logarithms_however_many_reads_there_are():
    rng = np.random.default_rng(0)
    alleles = np.repeat([0, 2, 3], [3000, 1, 400])
    rivals = 10 ** rng.uniform(-12, 12, alleles.size) * (alleles != 3)
    options = np.sort(10 ** rng.uniform(-9, 3.5, (5, 19)))
    logs = -options
    np.add.at(logs, alleles, np.log(options[alleles] + rivals[:, None]))
    expected = np.exp(logs - logs.max(axis=1, keepdims=True))
    np.testing.assert_allclose(_fits(alleles, rivals, options), expected, rtol=1e-6, atol=1e-300)
