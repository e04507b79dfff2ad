"""From evidence to each string's condition and due date, with no database and no clock.

ESDD is in mg/cm². A time is a `Day`: `date.toordinal()` on the site's clock, plus a fraction.
"""
