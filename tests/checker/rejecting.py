import cpfl_opt as cp


def rejection(certificate, instance=None):
    """Why the checker refuses it."""
    verdict = cp.verify(certificate, instance)
    assert verdict.valid is False, verdict
    return verdict.reason
