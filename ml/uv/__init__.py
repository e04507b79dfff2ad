"""UV video: from frames to the discharge area in each."""
