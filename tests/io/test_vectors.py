"""Rows that are not pictures, from array files and tables."""

import csv

import numpy as np
import pytest
from scipy import ndimage, sparse
from scipy.io import savemat

from srcli import Gallery, SrcliError

RNG = np.random.default_rng(0)
LABELS = np.repeat(np.arange(4), 6)


def embeddings(length):
    return RNG.normal(size=(4, length))[LABELS] + 0.3 * RNG.normal(size=(24, length))


def samples(source, **options):
    gallery = Gallery(source) if not options and source.suffix != ".csv" else Gallery()
    if gallery.path is None:
        gallery.enroll(source, **options)
    return gallery.samples()


@pytest.mark.parametrize(
    "rows",
    [
        embeddings(256).astype(np.float32),
        embeddings(128),
        embeddings(4),
        np.abs(embeddings(1024)).clip(0.5) - 0.5,
        RNG.integers(-3000, 30000, (24, 7129)),
        RNG.integers(0, 256, (24, 128), dtype=np.uint8),
        ndimage.gaussian_filter1d(embeddings(400), 12),
        np.sin(2 * np.pi * (np.arange(256) / 16 + RNG.random((24, 1)))) + 0.1 * embeddings(256),
        (embeddings(1024) > 0).astype(np.uint8),
    ],
    ids=["square", "oblong", "few", "rectified", "genes", "bytes", "spectra", "periodic", "bits"],
)
def test_rows_that_are_not_pictures_are_kept_exactly(tmp_path, rows):
    np.savez(tmp_path / "set.npz", X=rows, y=LABELS)
    savemat(tmp_path / "set.mat", {"fea": rows.T, "gnd": LABELS})
    for name in "set.npz", "set.mat":
        assert np.array_equal(samples(tmp_path / name).arrays["vector"], rows)


def test_noisy_grey_levels_are_pictures_in_any_type(tmp_path):
    rows = ndimage.gaussian_filter(RNG.random((24, 32, 32)), (0, 3, 3)).reshape(24, -1)
    rows = np.rint(255 * (rows - rows.min()) / np.ptp(rows) * 2 - 128).clip(0, 255)
    noisy = np.where(RNG.random(rows.shape) < 0.5, RNG.integers(0, 256, rows.shape), rows)
    np.savez(tmp_path / "set.npz", X=noisy, y=LABELS)
    assert samples(tmp_path / "set.npz").grey.shape == (24, 32, 32)


def test_options_settle_doubt_either_way(tmp_path):
    pictures = ndimage.gaussian_filter(RNG.random((24, 20, 20)), (0, 2, 2)).reshape(24, -1)
    np.savez(tmp_path / "pictures.npz", X=pictures, y=LABELS)
    np.savez(tmp_path / "noise.npz", X=embeddings(256), y=LABELS)
    assert samples(tmp_path / "pictures.npz").grey.shape == (24, 20, 20)
    assert samples(tmp_path / "noise.npz", image_shape="16x16").grey.shape == (24, 16, 16)
    gallery = Gallery()
    gallery.enroll(tmp_path / "pictures.npz", vectors=True)
    assert np.array_equal(gallery.samples().arrays["vector"], pictures)
    gallery.export(tmp_path / "out")
    again = samples(tmp_path / "out/vectors.npz")
    assert (again.ids, again.labels) == (gallery.samples().ids, gallery.samples().labels)


def test_a_sparse_matrix_serves_in_a_file_or_in_memory(tmp_path):
    matrix = sparse.csr_array(embeddings(50).clip(0))
    sparse.save_npz(tmp_path / "counts.npz", matrix)
    for source in tmp_path / "counts.npz", matrix:
        assert np.array_equal(samples(source, labels=LABELS).arrays["vector"], matrix.toarray())


def test_a_bad_probe_does_not_stop_the_rest(tmp_path, sample_data):
    gallery, rows = Gallery(), embeddings(32)
    gallery.enroll(rows, labels=LABELS)
    rows[1, 3] = np.nan
    probes = [rows[:3], sample_data / "probes/person03-clean.png"]
    answers = gallery.identify(probes, no_reject=True)
    assert [answer.label for answer in answers] == ["0", None, "0", None]
    assert ("NaN" in answers[1].error, "picture" in answers[3].error) == (True, True)
    with pytest.raises(SrcliError, match="31 values, and the gallery's have 32"):
        gallery.enroll(rows[2:4, 1:], label="4")


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("ada,0.5,-2,30\nbo,1.25,0,4\n", {}),
        ("\ufeffa,b,c,Label\r\n0.5,-2,3e1,ada\r\n1.25,0,4,bo\r\n", {}),
        (",0,1,2,label\n0,0.5,-2,30,ada\n1,1.25,0,4,bo\n", {}),
        ("My run\n\nid;x;y;z;who\n7;0,5;\u22122;30;ada\n;;;;\n9;1,25;0;4;bo\nTotal;1;2;3\n", {}),
        ("x,y,z,who\n0.5,-2,30,ada\n1.25,0,4,bo\n```\n", {}),
        ("#,image_id,class_id,fold,label,a,b,c\n0,70,1,1,ada,.5,-2,30\n1,9,2,1,bo,1.25,0,4\n", {}),
        (",402.5,401.1,400\nada,0.5,-2,30\nbo,1.25,0,4\n", {}),
        ("# from savetxt\n0.5  -2 30 ada\n1.25 0  4  bo\n", {}),
        ('"a","b","c","class"\n"s1",0.5,-2,30,"ada"\n"s2",1.25,0,4,"bo"\n', {}),
        ("f\tp\tq\tr\tw\na.png\t.5\t-2\t30\tada\nb.png\t1.25\t0\t4\tbo\n", {"label_column": "w"}),
    ],
)
def test_a_table_of_numbers_serves(tmp_path, text, options):
    (path := tmp_path / "set.csv").write_bytes(text.encode())
    gallery = Gallery()
    gallery.enroll(path, vectors=True, **options)
    read = gallery.samples()
    assert read.arrays["vector"].tolist() == [[0.5, -2, 30], [1.25, 0, 4]]
    assert (read.labels, read.sources[1]) == (("ada", "bo"), "set.csv#2")
    (bare := tmp_path / "probes.csv").write_text("1.25,0,4\n")
    answers = gallery.identify([path, bare], method="nn", no_reject=True)
    assert [answer.label for answer in answers] == ["ada", "bo", "bo"]


def test_the_only_column_of_whole_numbers_is_the_label(tmp_path):
    np.savetxt(path := tmp_path / "set.csv", np.column_stack([rows := embeddings(5), LABELS]))
    read = samples(path, vectors=True)
    assert (read.labels, read.arrays["vector"].tolist()) == (tuple(map(str, LABELS)), rows.tolist())


@pytest.mark.parametrize(
    "text", ['Y,"1,234.5"\nY,2\n', "Y;1.234,5\nY;2\n", "Y\t1\u00a0234,5\nY\t2\n", "Y,1234.5\nY,2"]
)
def test_thousands_are_read_where_they_are_plain(tmp_path, text):
    (path := tmp_path / "set.csv").write_text(text, "utf-8")
    assert samples(path, vectors=True).arrays["vector"].tolist() == [[1234.5], [2]]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1,0.5,2\n2,0.25,3\n", "`label_column`"),
        ("a,0.5,2\nb,NA,3\na,1,1\n", "line 2, column 2 has 'NA'"),
        ("a,0.5,2\nb,1\na,1,1\n", "line 2, column 3"),
        ("a;1,234;2\nb;5;3\n", "thousands or decimals"),
        ("a,0.5,2\nb,nan,3\n", "set.csv#2: some values are NaN"),
        ("a.jpg,1,0.5\nb.jpg,1,0.7\nc.jpg,2,0.1\n", "`label_column` 2"),
        ("", "no row of numbers"),
        ("label,c,b,a\nx,1.5,,\ny,1,2,3\ny,2,3,4\n", "line 2, column 3"),
        ("a;1;2\n" * 120 + "b;3,125;1\n", "thousands or decimals"),
    ],
)
def test_a_doubtful_table_is_refused(tmp_path, text, expected):
    (path := tmp_path / "set.csv").write_text(text)
    with pytest.raises(SrcliError, match=expected):
        samples(path, vectors=True)


def test_a_table_stands_in_for_a_gallery(cli, tmp_path):
    (path := tmp_path / "set.csv").write_text("ada,0.5,2\nbo,1,3\nbo,1,4\n")
    assert cli("info", path, "--vectors", "--format", "json").json[0]["labels"] == {
        "ada": 1,
        "bo": 2,
    }
    assert "give --vectors if its rows are numbers" in cli("info", path).stderr


@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
@pytest.mark.parametrize(
    "written",
    [str, repr, lambda row: str(row.tolist()), lambda row: ",".join(map(str, row))],
    ids=["printed", "repr", "list", "commas"],
)
def test_a_whole_vector_may_be_in_one_cell(tmp_path, written, delimiter):
    rows = embeddings(300).round(6)
    with (path := tmp_path / "set.csv").open("w", newline="") as file:
        lines = [
            (n, written(row), f"p{label}")
            for n, (row, label) in enumerate(zip(rows, LABELS, strict=True))
        ]
        csv.writer(file, delimiter=delimiter).writerows([("time", "encoding", "name"), *lines])
    read = samples(path, vectors=True)
    assert np.allclose(read.vector, rows)
    assert read.labels == tuple(f"p{label}" for label in LABELS)


def test_columns_are_matched_by_their_headings(tmp_path):
    (path := tmp_path / "set.csv").write_text("label,a,b,c\nada,9,1,0\nbo,0,1,9\n")
    (gallery := Gallery(tmp_path / "rows.h5", no_reject=True)).enroll(path, vectors=True)
    for headings, label in ("c,b,A", "bo"), ("p,q,r", "ada"):
        path.write_text(f"{headings}\n8,1,0\n")
        assert gallery.identify(path).subject.label == label
    path.write_text("b,c,d\n8,1,0\n")
    assert "'b' in another column" in gallery.identify(path).subject.error
    path.write_text("c,label,a,b\n1,cy,2,3\n")
    assert gallery.enroll(path).images == 1
    assert gallery.samples().vector[-1].tolist() == [2, 3, 1]
