//! What an ONNX file holds: its precision, its input and its labels.

use std::borrow::Cow;

use tract_onnx::pb::tensor_proto::DataType;
use tract_onnx::pb::tensor_shape_proto::dimension;
use tract_onnx::pb::{GraphProto, ModelProto, type_proto};
use tract_onnx::prelude::Framework;
use wattmatch_datasets::ModelFile;
use wattmatch_datasets::flows::Series;

use crate::EngineError;

/// A classifier in one precision.
pub struct Model {
    pub(super) bytes: Cow<'static, [u8]>,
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
        let proto = tract_onnx::onnx().proto_model_for_read(&mut &*bytes);
        let Ok(ModelProto {
            graph: Some(graph),
            metadata_props,
            ..
        }) = proto
        else {
            return Err("this is not an ONNX model, or it is cut off");
        };
        if graph
            .initializer
            .iter()
            .any(|t| !t.external_data.is_empty())
        {
            return Err("its weights are in another file; save the model as one file");
        }
        let shape = input_shape(&graph).ok_or(
            "a classifier needs one float32 input: the batch, then a fixed size of 1 to 100 packets",
        )?;
        let labels = metadata_props.iter().find(|entry| entry.key == "labels");
        let labels = labels
            .map(|entry| serde_json::from_str(&entry.value))
            .transpose();
        let labels = labels.map_err(|_| "its metadata `labels` must be a JSON list of names")?;
        Ok(Self {
            precision: precision_of(&graph),
            bytes,
            shape,
            labels: labels.unwrap_or_default(),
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
        self.bytes.len()
    }

    /// The name of a class: from the metadata `labels`, or else its number.
    pub fn label(&self, class: usize) -> Cow<'_, str> {
        (self.labels.get(class)).map_or_else(|| class.to_string().into(), Into::into)
    }

    pub(super) fn packets(&self) -> usize {
        self.shape[1..].iter().product()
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
