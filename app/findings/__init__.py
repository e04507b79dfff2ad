"""Defects that patrols find, and the orders that deal with them. Neither says anything of dirt."""
