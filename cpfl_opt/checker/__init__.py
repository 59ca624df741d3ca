"""The certificate checker. It imports nothing from the rest, and repeats the formulas on purpose.

docs/certificates.md defines the format. Start reading at `certificate.py`, then `refutation.py`.
"""
