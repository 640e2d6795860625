"""Feature spaces: fitted on gallery images, then applied to any batch."""
