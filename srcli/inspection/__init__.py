"""What people look at: the reasons for one decision, and the state of a gallery."""
