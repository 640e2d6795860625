"""Who is accepted, on crops, faces and vectors, and the fit of the decision's constants."""
