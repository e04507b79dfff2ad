"""From evidence to each string's condition and due date, with no database and no clock.

The deposit model (`deposit`, `towers`, `zones`, `sources`) estimates a zone's strings together and
predicts any day. The rules in `due` turn that into a date and its cause. `judgement` runs both.

ESDD is in mg/cm². A time is a `Day`: `date.toordinal()` on the site's clock, plus a fraction.
"""
