//! Models as skl2onnx exports them: a label first, and then the scores, often as a list of maps.

use std::collections::HashSet;

use tract_onnx::pb::attribute_proto::AttributeType;
use tract_onnx::pb::tensor_proto::DataType;
use tract_onnx::pb::{
    AttributeProto, GraphProto, NodeProto, TypeProto, ValueInfoProto, type_proto,
};

pub fn attribute<'a>(node: &'a NodeProto, name: &str) -> Option<&'a AttributeProto> {
    node.attribute.iter().find(|known| known.name == name)
}

/// The names of the classes, if `node` lists them.
pub fn class_labels(node: &NodeProto) -> Option<Vec<String>> {
    let lists = node
        .attribute
        .iter()
        .filter(|known| known.name.starts_with("classlabels_"));
    let names = lists.flat_map(|list| {
        let words = list
            .strings
            .iter()
            .map(|name| String::from_utf8_lossy(name).into_owned());
        words.chain(list.ints.iter().map(i64::to_string))
    });
    Some(Vec::from_iter(names)).filter(|names| !names.is_empty())
}

fn element_type(value: &ValueInfoProto) -> Option<i32> {
    let type_proto::Value::TensorType(tensor) = value.r#type.as_ref()?.value.as_ref()?;
    Some(tensor.elem_type)
}

/// tract cannot plan trees whose classes have names, even if nothing reads the name of the best.
fn number_classes(node: &mut NodeProto) {
    let is_trees = node.op_type == "TreeEnsembleClassifier";
    for list in node
        .attribute
        .iter_mut()
        .filter(|list| is_trees && list.name == "classlabels_strings")
    {
        *list = AttributeProto {
            name: "classlabels_int64s".into(),
            r#type: AttributeType::Ints as i32,
            ints: (0..list.strings.len() as i64).collect(),
            ..AttributeProto::default()
        };
    }
}

/// Leaves the scores as the only output of such a model, as a plain matrix. False if it is not one.
pub fn keep_only_scores(graph: &mut GraphProto) -> bool {
    let label_types = [DataType::String, DataType::Int64].map(|sort| Some(sort as i32));
    let scores = match &graph.output[..] {
        [label, scores] if label_types.contains(&element_type(label)) => &scores.name,
        _ => return false,
    };
    let zips = |node: &&NodeProto| node.op_type == "ZipMap" && node.output.contains(scores);
    let zipped = graph
        .node
        .iter()
        .find(zips)
        .and_then(|zip| zip.input.first());
    let name = zipped.unwrap_or(scores).clone();

    // ONNX lists a node after those that feed it.
    let mut needed = HashSet::from([name.clone()]);
    graph.node.reverse();
    graph.node.retain(|node| {
        let is_needed = node.output.iter().any(|output| needed.contains(output));
        needed.extend(node.input.iter().filter(|_| is_needed).cloned());
        is_needed
    });
    graph.node.reverse();
    graph.node.iter_mut().for_each(number_classes);
    let floats = type_proto::Value::TensorType(type_proto::Tensor {
        elem_type: DataType::Float as i32,
        shape: None,
    });
    graph.output = vec![ValueInfoProto {
        name,
        r#type: Some(TypeProto {
            value: Some(floats),
            ..TypeProto::default()
        }),
        ..ValueInfoProto::default()
    }];
    true
}
