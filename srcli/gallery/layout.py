"""Where each part of a gallery lies in its HDF5 file, as docs/gallery-format.md describes."""

import io

import h5py
import numpy as np

from srcli.gallery.checked import write_array, write_texts
from srcli.gallery.contents import Gallery
from srcli.images.geometry import Crop

FORMAT = b"srcli-gallery"
FORMAT_VERSION = 1
NO_CROP = Crop(0.0, 0.0, 1.0, 1.0)

PIXELS = "images/pixels"
LABELS = "images/labels"
SOURCES = "images/sources"
FEATURES = "features"
CALIBRATIONS = "calibrations"


def encode(gallery: Gallery) -> memoryview:
    """The file's bytes. They are made in memory, since HDF5 does not recover from a full disk."""
    buffer = io.BytesIO()
    # 1.8 is the oldest HDF5 format whose own structures have checksums.
    with h5py.File(buffer, "w", libver=("v108", "v108")) as file:
        file.attrs["format"] = np.bytes_(FORMAT)
        file.attrs["format_version"] = FORMAT_VERSION
        file.attrs["crop"] = gallery.crop or NO_CROP
        write_array(file, PIXELS, gallery.images.pixels)
        write_texts(file, LABELS, gallery.images.labels)
        write_texts(file, SOURCES, gallery.images.sources)
        for kind, stored in (FEATURES, gallery.features), (CALIBRATIONS, gallery.calibrations):
            parent = file.create_group(kind)
            for name, fitted in stored.items():
                group = parent.create_group(name)
                group.attrs["image_count"] = fitted.image_count
                for key, values in fitted.arrays.items():
                    write_array(group, key, values)
    return buffer.getbuffer()
