"""Each setup's own model: training it, putting it to use and checking that it still holds."""
