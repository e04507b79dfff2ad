"""Small simulated clips, as varied as can be, on which the location network is trained."""
