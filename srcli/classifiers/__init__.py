"""The recognition methods: from a batch of probes to class residuals and a score."""
