//! What an ONNX file holds: its precision, its input and its labels.

use std::borrow::Cow;
use std::sync::Arc;

use prost::Message;
use tract_onnx::pb::tensor_proto::DataType;
use tract_onnx::pb::tensor_shape_proto::dimension;
use tract_onnx::pb::{GraphProto, ModelProto, type_proto};
use wattmatch_datasets::ModelFile;
use wattmatch_datasets::flows::Series;

use super::ensemble::{Ensemble, sole_operator};
use super::sklearn::{attribute, class_labels, keep_only_scores};
use crate::EngineError;

/// The length that scales to 1.
const FULL_BYTES: f32 = 1480.0;

/// What a model takes of a flow.
#[derive(Clone, Copy)]
pub(super) struct Input {
    pub packets: usize,
    /// Whether lengths go in as they are, and not scaled to -1..1.
    in_bytes: bool,
}

impl Input {
    pub fn value(self, length: i32) -> f32 {
        match self.in_bytes {
            true => length as f32,
            false => (length as f32 / FULL_BYTES).clamp(-1.0, 1.0),
        }
    }

    /// The flow's first lengths, filled up with zeros.
    pub fn row(self, flow: &Series) -> impl Iterator<Item = f32> {
        let lengths = flow.lengths.iter().chain(std::iter::repeat(&0));
        lengths
            .take(self.packets)
            .map(move |&length| self.value(length))
    }
}

/// A classifier in one precision.
pub struct Model {
    /// As the runtimes get it.
    pub(super) bytes: Cow<'static, [u8]>,
    file_bytes: usize,
    pub(super) input: Input,
    /// Its trees, or why it is not an ensemble that is read here.
    pub(super) ensemble: Result<Arc<Ensemble>, &'static str>,
    precision: &'static str,
    /// With 0 for a batch of any size.
    shape: Vec<usize>,
    labels: Vec<String>,
}

/// By the graph's content, since a file's name may lie.
fn precision_of(graph: &GraphProto) -> &'static str {
    let uses = |operator: &str| {
        graph
            .node
            .iter()
            .any(|node| node.op_type.starts_with(operator))
    };
    let holds = |of: DataType| graph.initializer.iter().any(|t| t.data_type == of as i32);
    if uses("DynamicQuantize") {
        "dynamic"
    } else if uses("QLinear") || uses("QuantizeLinear") || uses("DequantizeLinear") {
        "int8"
    } else if holds(DataType::Float16) {
        "f16"
    } else {
        "f32"
    }
}

fn input_shape(graph: &GraphProto) -> Option<Vec<usize>> {
    let is_weight = |name: &str| graph.initializer.iter().any(|tensor| tensor.name == name);
    let inputs = Vec::from_iter(graph.input.iter().filter(|input| !is_weight(&input.name)));
    let [input] = inputs[..] else { return None };
    let type_proto::Value::TensorType(tensor) = input.r#type.as_ref()?.value.as_ref()?;
    let sizes = tensor
        .shape
        .as_ref()?
        .dim
        .iter()
        .map(|dim| match dim.value {
            Some(dimension::Value::DimValue(size)) => usize::try_from(size).unwrap_or(0),
            _ => 0,
        });
    let shape: Vec<usize> = sizes.collect();
    let packets = (shape.get(1..)?.iter()).try_fold(1usize, |all, &size| all.checked_mul(size))?;
    let fits = shape.len() > 1 && shape[0] <= 1 << 16 && (1..=Series::PACKETS).contains(&packets);
    (fits && tensor.elem_type == DataType::Float as i32).then_some(shape)
}

impl Model {
    /// Reads a model's files, of which no two may have the same precision.
    pub fn read_all(files: Vec<ModelFile>) -> Result<Vec<Self>, String> {
        let mut models: Vec<Self> = Vec::new();
        for ModelFile { name, bytes } in files {
            let model = Self::read(bytes).map_err(|problem| format!("{name}: {problem}"))?;
            if models
                .iter()
                .any(|other| other.precision == model.precision)
            {
                let precision = model.precision;
                return Err(format!(
                    "{name}: this is a second {precision} file; give each model its own folder"
                ));
            }
            models.push(model);
        }
        Ok(models)
    }

    fn read(bytes: Cow<'static, [u8]>) -> Result<Self, &'static str> {
        const NO_MODEL: &str = "this is not an ONNX model, or it is cut off";
        let mut proto = ModelProto::decode(&*bytes).map_err(|_| NO_MODEL)?;
        let graph = proto.graph.as_mut().ok_or(NO_MODEL)?;
        if graph
            .initializer
            .iter()
            .any(|t| !t.external_data.is_empty())
        {
            return Err("its weights are in another file; save the model as one file");
        }
        let shape = input_shape(graph).ok_or(
            "a classifier needs one float32 input: the batch, then a fixed size of 1 to 100 packets",
        )?;
        let own_labels = graph.node.iter().rev().find_map(class_labels);
        let is_changed = keep_only_scores(graph);
        let metadata = |key| {
            let entry = proto.metadata_props.iter().find(|entry| entry.key == key);
            entry.map(|entry| entry.value.as_str())
        };
        let labels = metadata("labels").map(serde_json::from_str).transpose();
        let labels = labels.map_err(|_| "its metadata `labels` must be a JSON list of names")?;
        let trees = sole_operator(graph);
        let in_bytes = match metadata("lengths") {
            Some("bytes") => true,
            Some("scaled") => false,
            Some(_) => return Err("its metadata `lengths` must be `bytes` or `scaled`"),
            // Trees that learnt from scaled lengths have no threshold beyond them.
            None => (trees.and_then(|trees| attribute(trees, "nodes_values")))
                .is_some_and(|values| values.floats.iter().any(|t| t.is_finite() && t.abs() > 1.0)),
        };
        let packets = shape[1..].iter().product();
        let trees = trees.ok_or("it is not one TreeEnsembleClassifier");
        Ok(Self {
            file_bytes: bytes.len(),
            input: Input { packets, in_bytes },
            ensemble: trees
                .and_then(|trees| Ensemble::read(trees, packets))
                .map(Arc::new),
            precision: precision_of(graph),
            shape,
            labels: labels.or(own_labels).unwrap_or_default(),
            bytes: if is_changed {
                proto.encode_to_vec().into()
            } else {
                bytes
            },
        })
    }

    /// The one of `models` that has `precision`.
    pub fn choose<'a>(models: &'a [Self], precision: &str) -> Result<&'a Self, EngineError> {
        let found = models.iter().find(|model| model.precision == precision);
        found.ok_or_else(|| {
            let there = Vec::from_iter(models.iter().map(Self::precision)).join(",");
            EngineError::Unsupported(format!(
                "the model has no {precision} file; use --set precision={there}"
            ))
        })
    }

    /// One of [`PRECISIONS`](crate::classify::PRECISIONS).
    pub fn precision(&self) -> &'static str {
        self.precision
    }

    /// The size of its file.
    pub fn file_bytes(&self) -> usize {
        self.file_bytes
    }

    /// The name of a class: from the metadata `labels` or an operator's own list, or else its number.
    pub fn label(&self, class: usize) -> Cow<'_, str> {
        (self.labels.get(class)).map_or_else(|| class.to_string().into(), Into::into)
    }

    /// How many of a flow's packets it looks at.
    pub fn packets(&self) -> usize {
        self.input.packets
    }

    pub(super) fn fixed_batch(&self) -> Option<usize> {
        Some(self.shape[0]).filter(|&batch| batch > 0)
    }

    pub(super) fn input_shape(&self, batch: usize) -> Result<Vec<usize>, EngineError> {
        match self.fixed_batch() {
            Some(fixed) if fixed != batch => Err(EngineError::Unsupported(format!(
                "the model's batch is fixed; use --set batch={fixed}, or export it with a free one"
            ))),
            _ => Ok([&[batch], &self.shape[1..]].concat()),
        }
    }
}
