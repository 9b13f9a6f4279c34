//! The trees of ONNX's `TreeEnsembleClassifier`, and the plain walk that is their reference.

use std::collections::HashMap;

use tract_onnx::pb::tensor_proto::DataType;
use tract_onnx::pb::{GraphProto, NodeProto};

use super::sklearn::{attribute, class_labels};

/// How a branch compares a length with its threshold.
#[derive(Clone, Copy, PartialEq)]
pub enum Test {
    AtMost,
    Below,
    AtLeast,
    Above,
    Equal,
    Unequal,
}

pub enum Node {
    Branch {
        feature: usize,
        test: Test,
        threshold: f32,
        /// Where it goes on if the test holds, and if not.
        next: [usize; 2],
    },
    /// Weights, each with the sum that it goes to.
    Leaf(Vec<(usize, f32)>),
}

/// How the sums of the leaves' weights become scores.
#[derive(Clone, Copy)]
enum Transform {
    None,
    Softmax,
    Logistic,
    /// With two classes there may be one sum: the second's probability, its margin, or its log odds.
    Share,
    Margin,
    LogOdds,
}

pub struct Ensemble {
    /// No node has two parents, and a root has none.
    pub nodes: Vec<Node>,
    pub roots: Vec<usize>,
    /// What each sum starts from.
    pub bases: Vec<f32>,
    transform: Transform,
}

fn logistic(x: f32) -> f32 {
    1.0 / (1.0 + (-x).exp())
}

/// The operator, if it is all that the graph does.
pub fn sole_operator(graph: &GraphProto) -> Option<&NodeProto> {
    let changes_nothing = |node: &NodeProto| match &*node.op_type {
        "Cast" => attribute(node, "to").is_some_and(|to| to.i == DataType::Float as i64),
        name => name == "Identity",
    };
    let mut others = graph.node.iter().filter(|node| !changes_nothing(node));
    others
        .next()
        .filter(|node| node.op_type == "TreeEnsembleClassifier" && others.next().is_none())
}

/// The lists of an operator. One that it lacks is empty.
struct Lists<'a>(&'a NodeProto);

impl<'a> Lists<'a> {
    fn whole(&self, name: &str) -> &'a [i64] {
        attribute(self.0, name).map_or(&[], |list| &list.ints)
    }

    fn real(&self, name: &str) -> &'a [f32] {
        attribute(self.0, name).map_or(&[], |list| &list.floats)
    }
}

fn below(number: i64, limit: usize) -> Option<usize> {
    usize::try_from(number)
        .ok()
        .filter(|&number| number < limit)
}

/// The nodes with empty leaves, and the place of each by its tree and its id.
type Skeleton = (Vec<Node>, HashMap<(i64, i64), usize>);

fn read_nodes(lists: &Lists, features: usize) -> Option<Skeleton> {
    let names = [
        "treeids",
        "nodeids",
        "featureids",
        "truenodeids",
        "falsenodeids",
    ];
    let [trees, ids, reads, if_true, if_false] =
        names.map(|name| lists.whole(&format!("nodes_{name}")));
    let places = HashMap::from_iter(trees.iter().copied().zip(ids.iter().copied()).zip(0..));
    let modes = &attribute(lists.0, "nodes_modes")?.strings;
    let thresholds = lists.real("nodes_values");
    let node = |place: usize| {
        let test = match &modes[place][..] {
            b"LEAF" => return Some(Node::Leaf(Vec::new())),
            b"BRANCH_LEQ" => Test::AtMost,
            b"BRANCH_LT" => Test::Below,
            b"BRANCH_GTE" => Test::AtLeast,
            b"BRANCH_GT" => Test::Above,
            b"BRANCH_EQ" => Test::Equal,
            b"BRANCH_NEQ" => Test::Unequal,
            _ => return None,
        };
        let child = |ids: &[i64]| places.get(&(trees[place], *ids.get(place)?)).copied();
        Some(Node::Branch {
            feature: below(*reads.get(place)?, features)?,
            test,
            threshold: *thresholds.get(place)?,
            next: [child(if_true)?, child(if_false)?],
        })
    };
    let is_whole = [places.len(), trees.len(), ids.len()] == [modes.len(); 3];
    let nodes = is_whole.then(|| (0..modes.len()).map(node).collect::<Option<_>>())??;
    Some((nodes, places))
}

/// The first node of each tree, unless a walk from there could go round for ever.
fn find_roots(nodes: &[Node], trees: &[i64]) -> Option<Vec<usize>> {
    let mut parents = vec![0; nodes.len()];
    for node in nodes {
        if let Node::Branch { next, .. } = node {
            next.iter().for_each(|&child| parents[child] += 1);
        }
    }
    let is_first = |&place: &usize| place == 0 || trees[place - 1] != trees[place];
    let roots = Vec::from_iter((0..nodes.len()).filter(is_first));
    let are_trees =
        parents.iter().all(|&count| count <= 1) && roots.iter().all(|&root| parents[root] == 0);
    (are_trees && !roots.is_empty()).then_some(roots)
}

impl Ensemble {
    /// The error says what the operator has that is not read here.
    pub fn read(operator: &NodeProto, features: usize) -> Result<Self, &'static str> {
        const MALFORMED: &str = "its lists of nodes and weights do not make trees";
        if operator
            .attribute
            .iter()
            .any(|list| list.name.ends_with("_as_tensor"))
        {
            return Err("its numbers are doubles; export it for float32");
        }
        let lists = Lists(operator);
        let classes = class_labels(operator).ok_or(MALFORMED)?.len();
        let (mut nodes, places) = read_nodes(&lists, features).ok_or(MALFORMED)?;
        let roots = find_roots(&nodes, lists.whole("nodes_treeids")).ok_or(MALFORMED)?;

        let [trees, ids, targets] =
            ["treeids", "nodeids", "ids"].map(|name| lists.whole(&format!("class_{name}")));
        let weights = lists.real("class_weights");
        if [trees.len(), ids.len(), targets.len()] != [weights.len(); 3] {
            return Err(MALFORMED);
        }
        let has_one_sum = classes == 2 && targets.windows(2).all(|pair| pair[0] == pair[1]);
        for (entry, &weight) in weights.iter().enumerate() {
            let place = places.get(&(trees[entry], ids[entry])).ok_or(MALFORMED)?;
            let class = below(targets[entry], classes).ok_or(MALFORMED)?;
            if let Node::Leaf(own) = &mut nodes[*place] {
                own.push((if has_one_sum { 0 } else { class }, weight));
            }
        }

        let named = attribute(operator, "post_transform").map_or(&b"NONE"[..], |name| &name.s);
        let transform = match (named, has_one_sum) {
            (b"NONE", false) => Transform::None,
            (b"SOFTMAX", false) => Transform::Softmax,
            (b"LOGISTIC", false) => Transform::Logistic,
            (b"NONE", true) if weights.iter().all(|&weight| weight >= 0.0) => Transform::Share,
            (b"NONE", true) => Transform::Margin,
            (b"LOGISTIC", true) => Transform::LogOdds,
            _ => {
                return Err(
                    "its `post_transform` is not NONE, LOGISTIC or a SOFTMAX of several sums",
                );
            }
        };
        let sums = if has_one_sum { 1 } else { classes };
        let bases = match lists.real("base_values") {
            [] => vec![0.0; sums],
            given if given.len() == sums => given.into(),
            _ => return Err("it has not one of `base_values` for each sum"),
        };
        Ok(Self {
            nodes,
            roots,
            bases,
            transform,
        })
    }

    /// How many weights its leaves have in all.
    pub fn weights(&self) -> usize {
        let of = |node: &Node| match node {
            Node::Leaf(weights) => weights.len(),
            Node::Branch { .. } => 0,
        };
        self.nodes.iter().map(of).sum()
    }

    /// Turns one flow's sums, which are the end of `scores`, into its scores.
    pub fn finish(&self, scores: &mut Vec<f32>) {
        let start = scores.len() - self.bases.len();
        let sums = &mut scores[start..];
        let sum = sums[0];
        let pair = match self.transform {
            Transform::None => return,
            Transform::Logistic => return sums.iter_mut().for_each(|sum| *sum = logistic(*sum)),
            Transform::Softmax => {
                let most = sums.iter().copied().fold(f32::MIN, f32::max);
                sums.iter_mut().for_each(|sum| *sum = (*sum - most).exp());
                let total: f32 = sums.iter().sum();
                return sums.iter_mut().for_each(|sum| *sum /= total);
            }
            Transform::Share => [1.0 - sum, sum],
            Transform::Margin => [-sum, sum],
            Transform::LogOdds => [logistic(-sum), logistic(sum)],
        };
        scores.pop();
        scores.extend(pair);
    }

    /// Appends one flow's scores, by the letter of the operator's definition.
    pub fn walk(&self, flow: &[f32], scores: &mut Vec<f32>) {
        let start = scores.len();
        scores.extend(&self.bases);
        for &root in &self.roots {
            let mut place = root;
            let weights = loop {
                match &self.nodes[place] {
                    Node::Leaf(weights) => break weights,
                    &Node::Branch {
                        feature,
                        test,
                        threshold,
                        next,
                    } => {
                        let length = flow[feature];
                        let holds = match test {
                            Test::AtMost => length <= threshold,
                            Test::Below => length < threshold,
                            Test::AtLeast => length >= threshold,
                            Test::Above => length > threshold,
                            Test::Equal => length == threshold,
                            Test::Unequal => length != threshold,
                        };
                        place = next[usize::from(!holds)];
                    }
                }
            };
            for &(sum, weight) in weights {
                scores[start + sum] += weight;
            }
        }
        self.finish(scores);
    }
}
