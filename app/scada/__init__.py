"""Conditions and alarms as points for a control centre."""
