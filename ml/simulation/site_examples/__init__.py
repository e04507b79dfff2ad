"""Small simulated clips, as varied as can be, on which the site network is trained."""
