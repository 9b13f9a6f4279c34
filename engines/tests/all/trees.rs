//! Tree ensembles as skl2onnx writes them, and the pass from packets to classes.

use prost::Message;
use rand::prelude::*;
use rand_chacha::ChaCha8Rng;
use tract_onnx::pb::attribute_proto::AttributeType;
use tract_onnx::pb::{AttributeProto, ModelProto};
use wattmatch_datasets::flows::{Flow, FlowPackets, Header, Packet, Series, SeriesSet};
use wattmatch_datasets::{ModelFile, PatternSpec, TrafficSpec, View};
use wattmatch_engines::classify::{Classifier, Model};
use wattmatch_engines::{AnyEngine, Config, Value};
use wattmatch_testing::{data, has};

use crate::classify::named;

fn embedded(kind: &str) -> ModelProto {
    let files = ModelFile::load_all(&PatternSpec::new(format!("synthetic:{kind}"))).unwrap();
    let mut proto = ModelProto::decode(&*files[0].bytes).unwrap();
    // As skl2onnx leaves it.
    proto.metadata_props.clear();
    proto
}

fn read(proto: &ModelProto) -> Vec<Model> {
    let bytes = proto.encode_to_vec().into();
    Model::read_all(vec![ModelFile {
        name: "trees.onnx".into(),
        bytes,
    }])
    .unwrap()
}

/// The ensemble's attribute of this name. One that it lacks is added, as a list of floats.
fn list<'a>(proto: &'a mut ModelProto, name: &str) -> &'a mut AttributeProto {
    let own = &mut proto.graph.as_mut().unwrap().node[0].attribute;
    if !own.iter().any(|list| list.name == name) {
        own.push(AttributeProto {
            name: name.into(),
            r#type: AttributeType::Floats as i32,
            ..Default::default()
        });
    }
    own.iter_mut().find(|list| list.name == name).unwrap()
}

fn flows(count: usize) -> Vec<Series> {
    SeriesSet::load(&TrafficSpec::new(format!(
        "synthetic:lengths,count={count}"
    )))
    .unwrap()
    .0
}

fn classifier(
    engine: &str,
    settings: &[(&str, u64)],
    models: &[Model],
    flows: &[Series],
) -> Classifier {
    let config = Config::from_iter(
        settings
            .iter()
            .map(|&(name, value)| (name, Value::Integer(value))),
    );
    Classifier::new(named(engine), &config, models, flows).unwrap()
}

fn accuracy(proto: &ModelProto) -> f64 {
    let (models, flows) = (read(proto), flows(300));
    let scores = classifier("trees", &[], &models, &flows).pass().unwrap().1;
    scores.quality(&models[0], &flows)[0].1
}

#[test]
fn a_stock_model_gets_its_own_labels_and_lengths_as_it_learnt_them() {
    let mut forest = embedded("forest");
    let in_bytes = accuracy(&forest);
    assert!(in_bytes > 0.8, "{in_bytes}");
    list(&mut forest, "nodes_values")
        .floats
        .iter_mut()
        .for_each(|value| *value = (*value / 1480.0).clamp(-1.0, 1.0));
    assert!((accuracy(&forest) - in_bytes).abs() < 0.02);

    let (models, flows) = (read(&embedded("tree")), flows(30));
    let by = |engine| classifier(engine, &[], &models, &flows).pass().unwrap().1;
    by("tract").check(&by("trees"), &models[0]).unwrap();
}

#[test]
fn every_test_and_transform_agrees_with_the_plain_walk_and_onnx_runtime() {
    let has_peer = has("ONNX Runtime", || named("onnxruntime").library().is_some());
    let modes = ["LEQ", "LT", "GTE", "GT", "EQ", "NEQ"];
    for (seed, (transform, has_one_sum, shift)) in (0..).zip([
        ("NONE", false, 0.0),
        ("SOFTMAX", false, 0.05),
        ("LOGISTIC", false, 0.05),
        ("NONE", true, 0.0),
        ("NONE", true, 0.05),
        ("LOGISTIC", true, 0.05),
    ]) {
        let rng = &mut ChaCha8Rng::seed_from_u64(seed);
        let mut proto = embedded("forest");
        for mode in list(&mut proto, "nodes_modes")
            .strings
            .iter_mut()
            .filter(|mode| *mode != b"LEAF")
        {
            *mode = format!("BRANCH_{}", modes.choose(rng).unwrap()).into();
        }
        // Few values, so that lengths often equal them.
        list(&mut proto, "nodes_values")
            .floats
            .fill_with(|| rng.random_range(-2..=2) as f32);
        list(&mut proto, "class_weights")
            .floats
            .iter_mut()
            .for_each(|weight| *weight = *weight / 8.0 - shift / 8.0);
        list(&mut proto, "post_transform").s = transform.into();
        if has_one_sum {
            list(&mut proto, "classlabels_strings").strings.truncate(2);
            list(&mut proto, "class_ids").ints.fill(0);
        }
        if shift > 0.0 {
            list(&mut proto, "base_values").floats = (0..if has_one_sum { 1 } else { 8 })
                .map(|_| rng.random())
                .collect();
        }
        let flow = |_| Series {
            lengths: (0..100).map(|_| rng.random_range(-2..=2)).collect(),
            ..Series::default()
        };
        let (models, flows) = (read(&proto), Vec::from_iter((0..531).map(flow)));
        let expected = Classifier::reference(&models[0], &flows).unwrap();
        for threads in [1, 2, 100] {
            let ours = classifier("trees", &[("threads", threads)], &models, &flows)
                .pass()
                .unwrap()
                .1;
            assert!(ours == expected, "seed {seed}, {threads} threads");
        }
        if has_peer {
            let theirs = classifier("onnxruntime", &[], &models, &flows)
                .pass()
                .unwrap()
                .1;
            assert_eq!(
                theirs.check(&expected, &models[0]).err(),
                None,
                "seed {seed}"
            );
        }
    }
}

#[test]
fn what_is_no_sound_ensemble_is_unsupported() {
    let refusal = |models: &[Model]| {
        Classifier::new(named("trees"), &Config::default(), models, &flows(1))
            .err()
            .unwrap()
            .to_string()
    };
    for (name, value) in [
        ("nodes_truenodeids", 0),
        ("nodes_falsenodeids", 1 << 40),
        ("nodes_featureids", 100),
        ("class_ids", -1),
    ] {
        let mut proto = embedded("tree");
        list(&mut proto, name).ints[0] = value;
        assert!(
            refusal(&read(&proto)).contains("do not make trees"),
            "{name}"
        );
    }
    let mut diverged = embedded("tree");
    list(&mut diverged, "class_weights")
        .floats
        .fill(f32::INFINITY);
    let error = Classifier::reference(&read(&diverged)[0], &flows(1)).unwrap_err();
    assert!(error.to_string().contains("not numbers"));
    let network = ModelFile::load_all(&PatternSpec::new("synthetic:shufflenet")).unwrap();
    assert!(refusal(&Model::read_all(network).unwrap()).contains("TreeEnsembleClassifier"));
}

#[test]
fn a_flows_later_packets_get_its_class_and_a_wrong_one_is_caught() {
    let (models, mut flows) = (read(&embedded("forest")), flows(2));
    flows[0].lengths.resize(100, 900);
    flows[0].lengths[0] = 70;
    flows[1].lengths = vec![80, -90];
    let long = flows[0].lengths.clone();
    let mut traffic = FlowPackets {
        flows,
        ..FlowPackets::default()
    };
    let mut send = |place: usize, length: i32, second| {
        let flow = Flow {
            source: [9],
            destination: [2],
            ports: [4000 + place as u16, 80],
            protocol: 6,
        };
        let flow = if length < 0 { flow.reversed() } else { flow };
        traffic
            .packets
            .push((Header::V4(Packet { flow, second }), length.unsigned_abs()));
        traffic.places.push(Some(place));
    };
    long.into_iter()
        .chain([1; 3])
        .for_each(|length| send(0, length, 0));
    for (place, length) in [(1, 80), (0, -5), (1, -90), (0, 0), (1, 0)] {
        send(place, length, 1);
    }
    let expected = Classifier::reference(&models[0], &traffic.flows).unwrap();
    // A batch of 20 waits for the next second.
    for (engine, on_fast_path) in [("tract", 2), ("trees", 5)] {
        let mut named = classifier(engine, &[], &models, &traffic.flows)
            .pass_packets(&traffic.packets)
            .unwrap()
            .1;
        named.scores.check(&expected, &models[0]).unwrap();
        named.check(&traffic, 100).unwrap();
        assert_eq!(named.fast_path_share(), f64::from(on_fast_path) / 108.0);
        let class = named.classes[104];
        for (packet, wrong) in [
            (104, None),
            (104, class.map(|class| class ^ 1)),
            (99, class),
            (107, class),
        ] {
            let right = std::mem::replace(&mut named.classes[packet], wrong);
            assert!(named.check(&traffic, 100).is_err(), "{packet}");
            named.classes[packet] = right;
        }
    }
}

#[test]
fn the_pass_over_real_packets_finds_the_readers_flows() {
    let Some(data) = data() else { return };
    let spec = TrafficSpec {
        view: Some(View::Packets),
        ..TrafficSpec::new(data.join("traffic").display().to_string())
    };
    let (models, traffic) = (
        read(&embedded("forest")),
        FlowPackets::load(&spec).unwrap().0,
    );
    let named = classifier("trees", &[], &models, &traffic.flows)
        .pass_packets(&traffic.packets)
        .unwrap()
        .1;
    assert!(named.scores == Classifier::reference(&models[0], &traffic.flows).unwrap());
    named.check(&traffic, 100).unwrap();
    assert!(named.fast_path_share() > 0.1);
}
