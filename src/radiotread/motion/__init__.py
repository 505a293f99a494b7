"""Dead reckoning: from a phone's sensors to strides. Everything here uses only the past, and can be fed in pieces."""
