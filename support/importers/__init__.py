"""Reads what shops export into plain records. Writing them is for `support.services`."""
