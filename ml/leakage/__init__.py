"""Leakage current: from samples to the parameters of each waveform."""
