"""Trains a small ShuffleNetV2, a decision tree and a random forest on flows, and exports them to ONNX.

    pip install torch onnx onnxscript onnxruntime scikit-learn skl2onnx
    python3 scripts/train_classifier.py FLOWS.csv --out MODEL

FLOWS.csv, which may be gzipped, has the columns len1, len2, ... and `label` or `application`. A quarter
of the flows is held out, by whole captures if there is a column `capture`, and saved as
MODEL/held-out.csv. The network goes to MODEL/ in four precisions, and the others to MODEL-tree.onnx and
MODEL-forest.onnx. With --splits, all are trained again on other splits, only to be scored.
"""

import argparse
import csv
import gzip
import json
import re
import tempfile
from collections import Counter, defaultdict
from pathlib import Path
from typing import TypeAlias

import numpy as np
import onnx
import onnxruntime
import skl2onnx
import torch
from numpy.typing import NDArray
from onnxruntime import quantization
from onnxruntime.transformers.float16 import convert_float_to_float16
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import f1_score
from sklearn.model_selection import GroupShuffleSplit
from sklearn.tree import DecisionTreeClassifier
from torch import nn

FULL_BYTES = 1480
# Every activation that is joined to another ends at this value, so in int8 they share one scale.
CEILING = 6.0
STAGES = [(48, 2), (96, 3), (192, 2)]
TABLE_COLUMNS = 8
PRECISIONS = ["f32", "f16", "dynamic", "int8"]

Features: TypeAlias = NDArray[np.float32]
Classes: TypeAlias = NDArray[np.int64]


def convolution(inputs: int, outputs: int, width: int = 1, stride: int = 1) -> nn.Sequential:
    """A wide one takes each channel by itself and has no activation, unless it is the first."""
    depthwise = width > 1 and inputs == outputs
    groups = inputs if depthwise else 1
    layers = [
        nn.Conv2d(inputs, outputs, (1, width), (1, stride), (0, width // 2), 1, groups, bias=False),
        nn.BatchNorm2d(outputs),
    ]
    return nn.Sequential(*layers, *([] if depthwise else [nn.ReLU6()]))


class Unit(nn.Module):
    """The unit of Ma, Zhang, Zheng and Sun. One that adds channels halves the length."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        half, widens = outputs // 2, inputs != outputs
        self.left = None
        if widens:
            self.left = nn.Sequential(convolution(inputs, inputs, 3, 2), convolution(inputs, half))
        self.right = nn.Sequential(
            convolution(inputs if widens else half, half),
            convolution(half, half, 3, 2 if widens else 1),
            convolution(half, half),
        )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        left, right = x.chunk(2, dim=1) if self.left is None else (self.left(x), x)
        x = torch.cat([left, self.right(right)], dim=1)
        channels, length = x.shape[1], x.shape[3]
        shuffled = x.reshape(-1, 2, channels // 2, length).transpose(1, 2)
        return shuffled.reshape(-1, channels, 1, length)


class LengthTable(nn.Module):
    """A learnt row for each length in bytes, so that 32 and 33 can mean quite different things."""

    def __init__(self) -> None:
        super().__init__()
        # A length that training never sees keeps this row, which has only its size.
        rows = torch.zeros(2 * FULL_BYTES + 1, TABLE_COLUMNS)
        rows[:, 0] = torch.linspace(-1, 1, len(rows))
        self.rows = nn.Parameter(rows)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        places = x.clamp(-FULL_BYTES, FULL_BYTES).long() + FULL_BYTES
        return nn.functional.embedding(places, self.rows).permute(0, 3, 1, 2)


class ShuffleNet(nn.Module):
    def __init__(self, packets: int, classes: int, has_table: bool) -> None:
        super().__init__()
        self.table = LengthTable() if has_table else None
        layers: list[nn.Module] = [convolution(TABLE_COLUMNS if has_table else 1, 24, 3, 2)]
        channels, length = 24, (packets + 1) // 2
        for outputs, units in STAGES:
            layers += [Unit(channels, outputs), *(Unit(outputs, outputs) for _ in range(units - 1))]
            channels, length = outputs, (length + 1) // 2
        # The pooling and the last layer are convolutions, as ONNX has int8 forms only of those.
        pool = nn.Conv2d(32, 32, (1, length), groups=32)
        nn.init.constant_(pool.weight, 1 / length)
        self.layers = nn.Sequential(*layers, convolution(channels, 32), pool)
        self.last = nn.Conv2d(32, classes, 1)
        self.packets, self.classes = packets, classes

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        x = x.reshape(-1, 1, self.packets)
        x = x.unsqueeze(1) if self.table is None else self.table(x)
        x = self.last(self.layers(x)).reshape(-1, self.classes)
        return x if self.training else x.softmax(dim=1)


def train(model: ShuffleNet, features: Features, classes: Classes, epochs: int) -> None:
    pairs = torch.utils.data.TensorDataset(torch.from_numpy(features), torch.from_numpy(classes))
    batches = torch.utils.data.DataLoader(pairs, min(64, len(pairs)), shuffle=True, drop_last=True)
    optimizer = torch.optim.AdamW(model.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.01, epochs * len(batches))
    for _ in range(epochs):
        for inputs, expected in batches:
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(inputs), expected).backward()
            optimizer.step()
            schedule.step()
    model.eval()


class Calibration(quantization.CalibrationDataReader):
    def __init__(self, features: Features) -> None:
        # A file may be in order of its labels, and the ranges must hold for all of them.
        spread = features[:: -(-len(features) // 2000)]
        self.batches = iter(np.array_split(spread, min(20, len(spread))))

    def get_next(self) -> dict[str, Features] | None:
        batch = next(self.batches, None)
        return None if batch is None else {"lengths": batch}


def in_int8(exact: onnx.ModelProto, features: Features, path: Path) -> onnx.ModelProto:
    """Integers from the first layer to the softmax, in operators of the ONNX standard alone."""
    nodes = list(exact.graph.node)
    first = next(n for n, node in enumerate(nodes) if node.op_type in ("Gather", "Conv"))
    # What comes before that only finds rows of the table, and needs the lengths exact.
    layers = nodes[first:]
    shared = [{"rmin": np.float32(0), "rmax": np.float32(CEILING)}]
    joined = [n.output[0] for n in layers if n.op_type in ("Clip", "Concat")]
    # The quantizer folds each Clip into the convolution before it.
    joined += [n.input[0] for n in layers if n.op_type == "Clip"]
    quantization.quantize_static(
        exact,
        path,
        Calibration(features),
        quant_format=quantization.QuantFormat.QOperator,
        op_types_to_quantize=["Conv", "Clip", "Concat", "Split", "Reshape", "Transpose", "Gather"],
        nodes_to_exclude=[node.name for node in nodes[:first]],
        activation_type=quantization.QuantType.QUInt8,
        weight_type=quantization.QuantType.QInt8,
        # Without this, sums saturate in ONNX Runtime on an x86 that lacks VNNI.
        reduce_range=True,
        extra_options={"TensorQuantOverrides": dict.fromkeys(joined, shared)},
    )
    model = onnx.load(path)
    values = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    for node in model.graph.node:
        if node.op_type == "QLinearConcat":
            if not np.allclose([values[name] for name in node.input[::3]], CEILING / 255):
                raise RuntimeError(f"the inputs of {node.name} differ in scale")
            node.input[:] = node.input[2::3]
            node.op_type, node.domain = "Concat", ""
    return model


def tidy(model: onnx.ModelProto, metadata: dict[str, str]) -> onnx.ModelProto:
    """Drops the exporter's notes, which hold its paths, and the weights that nothing reads."""
    graph = model.graph
    for part in [model, graph, *graph.node, *graph.input, *graph.output, *graph.initializer]:
        part.ClearField("metadata_props")
    graph.ClearField("value_info")
    read = {name for node in graph.node for name in node.input}
    for tensor in [tensor for tensor in graph.initializer if tensor.name not in read]:
        graph.initializer.remove(tensor)
    for opset in [opset for opset in model.opset_import if opset.domain]:
        model.opset_import.remove(opset)
    onnx.helper.set_model_props(model, metadata)
    return model


def fold_normalisation(model: nn.Module) -> None:
    """The exporter would do this too, but with onnxscript 0.5.6 it changes the scores."""
    for block in list(model.modules()):
        if isinstance(block, nn.Sequential) and isinstance(block[1], nn.BatchNorm2d):
            block[0], block[1] = nn.utils.fuse_conv_bn_eval(block[0], block[1]), nn.Identity()


def output_of(path: Path, features: Features) -> Features:
    session = onnxruntime.InferenceSession(path)
    return session.run(None, {session.get_inputs()[0].name: features})[0]


def export(model: ShuffleNet, features: Features, labels: list[str], out: Path) -> None:
    metadata = {
        "labels": json.dumps(labels),
        "lengths": "scaled" if model.table is None else "bytes",
    }
    trained = model(torch.from_numpy(features[:200])).detach().numpy()
    fold_normalisation(model)
    program = torch.onnx.export(
        model,
        (torch.from_numpy(features[:3]),),
        input_names=["lengths"],
        output_names=["scores"],
        dynamic_shapes=({0: "batch"},),
        opset_version=18,
        verbose=False,
    )
    onnx.save(tidy(program.model_proto, metadata), out / "f32.onnx")
    if not np.allclose(output_of(out / "f32.onnx", features[:200]), trained, atol=1e-3):
        raise RuntimeError("f32.onnx differs from the trained model; try another torch version")
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder) / "model.onnx"
        quantization.quantize_dynamic(
            onnx.load(out / "f32.onnx"), scratch, weight_type=quantization.QuantType.QUInt8
        )
        models = {
            "dynamic": onnx.load(scratch),
            "f16": convert_float_to_float16(onnx.load(out / "f32.onnx"), keep_io_types=True),
            "int8": in_int8(onnx.load(out / "f32.onnx"), features, scratch),
        }
    for precision, converted in models.items():
        onnx.save(tidy(converted, metadata), out / f"{precision}.onnx")


def fit_all(
    arguments: argparse.Namespace,
    lengths: Features,
    names: NDArray[np.str_],
    tested: Features,
    out: Path,
) -> dict[str, NDArray[np.str_]]:
    """Trains and exports every model, and returns the labels that each file gives `tested`."""
    labels, classes = np.unique(names, return_inverse=True)
    guesses = {"majority class": np.full(len(tested), labels[np.bincount(classes).argmax()])}
    out.mkdir(parents=True, exist_ok=True)
    shared = {"max_leaf_nodes": arguments.max_leaves, "random_state": arguments.seed}
    for name, trees in [
        ("tree", DecisionTreeClassifier(**shared)),
        ("forest", RandomForestClassifier(arguments.trees, **shared)),
    ]:
        path = out.with_name(f"{out.name}-{name}.onnx")
        exported = skl2onnx.to_onnx(trees.fit(lengths, names), lengths[:1], name=name)
        onnx.helper.set_model_props(exported, {"lengths": "bytes"})
        onnx.save(exported, path)
        guesses[name] = output_of(path, tested).astype(str)

    if arguments.no_table:
        lengths, tested = (np.clip(each / FULL_BYTES, -1, 1) for each in (lengths, tested))
    torch.manual_seed(arguments.seed)
    model = ShuffleNet(lengths.shape[1], len(labels), not arguments.no_table)
    train(model, lengths, classes, arguments.epochs)
    export(model, lengths, labels.tolist(), out)
    for precision in PRECISIONS:
        scores = output_of(out / f"{precision}.onnx", tested)
        guesses[f"network, {precision}"] = labels[scores.argmax(axis=1)]
    return guesses


def spread_of(shares: list[float]) -> str:
    extremes = f" ({min(shares):.1%} to {max(shares):.1%})" if len(shares) > 1 else ""
    return f"{np.mean(shares):.1%}{extremes}"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("flows", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--epochs", type=int, default=8)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--min-captures", type=int, default=5, help="leave out rarer labels")
    parser.add_argument("--splits", type=int, default=1, help="score on so many splits")
    parser.add_argument("--no-table", action="store_true", help="give the network scaled lengths")
    parser.add_argument("--trees", type=int, default=100, help="in the forest")
    parser.add_argument("--max-leaves", type=int, help="of each tree")
    arguments = parser.parse_args()
    if min(arguments.splits, arguments.epochs, arguments.trees) < 1:
        parser.error("--splits, --epochs and --trees must be 1 or more")

    opener = gzip.open if arguments.flows.suffix == ".gz" else open
    with opener(arguments.flows, "rt", newline="", encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    header = list(rows[0]) if rows else []
    columns = [name for name in (f"len{n}" for n in range(1, 101)) if name in header]
    column = next((name for name in ("label", "application") if name in header), None)
    if column is None or not columns:
        parser.error(f"{arguments.flows} needs flows under the columns label, len1, len2, ...")
    tagged = [(row, row.get("capture", str(number))) for number, row in enumerate(rows)]
    # A label of few captures cannot be both learnt and tested.
    spread = Counter(label for label, _ in {(row[column], group) for row, group in tagged})
    labels = {label for label, count in spread.items() if label and count >= arguments.min_captures}
    if len(labels) < 2:
        parser.error("fewer than two labels are common enough; lower --min-captures")
    kept, groups = zip(*(pair for pair in tagged if pair[0][column] in labels))
    lengths = np.array([[row[name] or 0 for name in columns] for row in kept], np.float32)
    # wattmatch writes an apostrophe before a label that a spreadsheet would take for a formula.
    names = np.array([re.sub(r"^'(?='*[-=+@])", "", row[column]) for row in kept])
    print(f"{len(kept)} of {len(rows)} flows, {len(labels)} labels", flush=True)

    accuracy: dict[str, list[float]] = defaultdict(list)
    macro_f1: dict[str, list[float]] = defaultdict(list)
    twins = []
    splits = GroupShuffleSplit(arguments.splits, test_size=0.25, random_state=arguments.seed)
    for number, (learnt, tested) in enumerate(splits.split(lengths, groups=groups)):
        with tempfile.TemporaryDirectory() as folder:
            out = Path(folder) / "model" if number else arguments.out.resolve()
            guesses = fit_all(arguments, lengths[learnt], names[learnt], lengths[tested], out)
            with (out / "held-out.csv").open("w", newline="", encoding="utf-8") as held_out:
                writer = csv.DictWriter(held_out, header)
                writer.writeheader()
                writer.writerows(kept[place] for place in tested)
        right = names[tested]
        for name, guess in guesses.items():
            accuracy[name].append(float(np.mean(guess == right)))
            macro_f1[name].append(f1_score(right, guess, labels=np.unique(right), average="macro"))
        seen = {flow.tobytes() for flow in lengths[learnt]}
        twins.append(float(np.mean([flow.tobytes() in seen for flow in lengths[tested]])))

    print(f"{'':18}{'Accuracy':26}Macro-F1")
    for name, shares in accuracy.items():
        print(f"{name:18}{spread_of(shares):26}{spread_of(macro_f1[name])}")
    print(f"Held-out flows with an exact twin in training: {spread_of(twins)}")


if __name__ == "__main__":
    main()
