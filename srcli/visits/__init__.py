"""Follow faces through the frames of a camera, and give one sample for each visit."""
