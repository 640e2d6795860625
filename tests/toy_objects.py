"""Things made of coloured tiles, and an embedder that sees a picture's coarse layout."""

import numpy as np
import onnx
from onnx import TensorProto, helper


def write_model(folder, cell=28):
    folder.mkdir(parents=True, exist_ok=True)
    nodes = [
        helper.make_node(
            "AveragePool", ["x"], ["cells"], kernel_shape=[cell] * 2, strides=[cell] * 2
        ),
        helper.make_node("Flatten", ["cells"], ["y"]),
    ]
    given = helper.make_tensor_value_info("x", TensorProto.FLOAT, [1, 3, 112, 112])
    taken = helper.make_tensor_value_info("y", TensorProto.FLOAT, None)
    graph = helper.make_graph(nodes, "layout", [given], [taken])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
    onnx.save(model, folder / "layout.onnx")
    (folder / "models.toml").write_text(
        '[objects]\nfile = "layout.onnx"\nchannels = "rgb"\nmean = 128\nscale = 64\n'
        'threshold = 0.8\nsize = "112x112"\n'
    )
    return folder


def thing(kind, shot=0):
    """Each shot has another exposure, and lies a little to one side."""
    tiles = np.random.default_rng(kind).integers(0, 230, (4, 4, 3))
    rng = np.random.default_rng([kind, shot])
    picture = np.roll(tiles.repeat(40, 0).repeat(40, 1), rng.integers(-4, 5, 2), (0, 1))
    return (picture * rng.uniform(0.95, 1.1)).astype(np.uint8)
