"""Steganalysis on the quantised DCT coefficients of JPEG files."""
