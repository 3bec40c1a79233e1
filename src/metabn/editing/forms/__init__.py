"""Each kind of distribution as a form."""
