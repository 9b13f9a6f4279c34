//! The embedded model in each runtime and precision.

use wattmatch_datasets::flows::{Series, SeriesSet};
use wattmatch_datasets::{ModelFile, PatternSpec, TrafficSpec};
use wattmatch_engines::classify::{Classifier, ENGINES, Engine, Model, PRECISIONS, Scores};
use wattmatch_engines::{AnyEngine, Config, EngineError, Value};
use wattmatch_testing::has;

fn files() -> Vec<ModelFile> {
    ModelFile::load_all(&PatternSpec::new("synthetic:shufflenet")).unwrap()
}

fn flows() -> Vec<Series> {
    SeriesSet::load(&TrafficSpec::new("synthetic:lengths,count=45"))
        .unwrap()
        .0
}

pub fn named(name: &str) -> Engine {
    *ENGINES.iter().find(|engine| engine.name == name).unwrap()
}

fn scores(engine: &str, precision: &str, batch: u64, threads: u64) -> Result<Scores, EngineError> {
    let config = Config::from_iter([
        ("precision", Value::Text(precision.into())),
        ("batch", Value::Integer(batch)),
        ("threads", Value::Integer(threads)),
    ]);
    let mut classifier = Classifier::new(
        named(engine),
        &config,
        &Model::read_all(files()).unwrap(),
        &flows(),
    )?;
    let shares = classifier.shares()?;
    assert!(shares[0].1 > 0.1, "{engine} in {precision}: {shares:?}");
    Ok(classifier.pass()?.1)
}

#[test]
fn tract_agrees_with_its_plain_operators_and_with_onnx_runtime() {
    if !wattmatch_testing::has_time() {
        return;
    }
    let models = Model::read_all(files()).unwrap();
    let has_peer = has("ONNX Runtime", || named("onnxruntime").library().is_some());
    for precision in PRECISIONS {
        let model = Model::choose(&models, precision).unwrap();
        let ours = scores("tract", precision, 20, 1).unwrap();
        ours.check(&Classifier::reference(model, &flows()).unwrap(), model)
            .unwrap();
        assert!(ours.quality(model, &flows())[0].1 > 0.8, "{precision}");
        match has_peer.then(|| scores("onnxruntime", precision, 20, 1)) {
            Some(Err(EngineError::Unsupported(reason))) if precision == "f16" => {
                assert!(reason.contains("as f32"), "{reason}");
            }
            Some(theirs) => println!(
                "{precision}: {:e}",
                ours.check(&theirs.unwrap(), model).unwrap()
            ),
            None => {}
        }
    }
}

#[test]
fn batches_and_threads_change_no_score() {
    if !wattmatch_testing::has_time() {
        return;
    }
    let models = Model::read_all(files()).unwrap();
    let whole = scores("tract", "f32", 45, 1).unwrap();
    for (batch, threads) in [(1, 2), (7, 3), (128, 2)] {
        let parted = scores("tract", "f32", batch, threads).unwrap();
        parted
            .check(&whole, Model::choose(&models, "f32").unwrap())
            .unwrap();
    }
}

#[test]
fn a_file_is_known_by_its_content() {
    let renamed = |file: ModelFile| ModelFile {
        name: "model.onnx".into(),
        ..file
    };
    let models = Model::read_all(files().into_iter().map(renamed).collect()).unwrap();
    assert_eq!(
        Vec::from_iter(models.iter().map(Model::precision)),
        PRECISIONS
    );
    let missing = Model::choose(&models[3..], "f32").err().unwrap();
    assert!(
        matches!(missing, EngineError::Unsupported(reason) if reason.contains("precision=int8"))
    );

    let (whole, mut cut) = (files().remove(0), files().remove(0));
    cut.bytes.to_mut().truncate(5000);
    let refusal = |files| Model::read_all(files).err().unwrap();
    assert!(refusal(vec![cut]).contains("cut off"));
    assert!(refusal(vec![whole.clone(), whole]).contains("a second f32"));
}
