"""The gallery: its contents, its HDF5 format, and safe reads and writes."""
