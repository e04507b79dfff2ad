"""The one record of danger, from which alarms, due dates, holds and points are derived."""
