"""Previews and waveforms, made from an original when somebody wants to look."""
