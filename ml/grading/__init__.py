"""From a measurement or a swab to an ESDD and its grade."""
