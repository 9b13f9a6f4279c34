//! A classifier's output, and how two are compared.

use indexmap::IndexMap;
use wattmatch_datasets::flows::Series;

use super::Model;
use crate::classify::metrics::{ACCURACY, MACRO_F1, MAJORITY};
use crate::{EngineError, Metric};

/// For each flow, a score for each class.
#[derive(Clone, Debug, PartialEq)]
pub struct Scores {
    values: Vec<f32>,
    classes: usize,
}

impl Scores {
    /// Takes the first `flows` of `rows`.
    pub(super) fn new(
        mut values: Vec<f32>,
        rows: usize,
        flows: usize,
    ) -> Result<Self, EngineError> {
        let classes = Self::classes_in(values.len(), rows)?;
        values.truncate(flows * classes);
        Ok(Self { values, classes })
    }

    /// No engine can be held against a reference that has overflowed.
    pub(super) fn finite(self) -> Result<Self, EngineError> {
        let reason = "the model gives scores that are not numbers; train or export it again";
        let is_finite = self.values.iter().all(|value| value.is_finite());
        is_finite
            .then_some(self)
            .ok_or(EngineError::Unsupported(reason.into()))
    }

    /// How many classes there are, if so many `values` are the scores of so many `rows`.
    pub(super) fn classes_in(values: usize, rows: usize) -> Result<usize, EngineError> {
        if values < 2 * rows || !values.is_multiple_of(rows.max(1)) {
            let reason = "the model's first output must have a score for each flow and class";
            return Err(EngineError::Unsupported(reason.into()));
        }
        Ok((values / rows.max(1)).max(1))
    }

    /// How far these are from `expected`, as a share of its largest score. Each flow counts with
    /// its largest difference. The error says why that is too far for the `model`'s precision.
    ///
    /// In f32 the worst flow counts. With fewer bits, one rounding that falls the other way can
    /// turn a close call, so the mean over the flows counts.
    pub fn check(&self, expected: &Self, model: &Model) -> Result<f64, String> {
        if self.values.len() != expected.values.len() || self.values.iter().any(|v| v.is_nan()) {
            return Err("some scores are missing or not numbers".into());
        }
        let largest = |values: &mut dyn Iterator<Item = f32>| {
            f64::from(values.fold(0.0, |most: f32, value| most.max(value.abs())))
        };
        let scale = largest(&mut expected.values.iter().copied()).max(f64::MIN_POSITIVE);
        let errors = (self.rows().zip(expected.rows()))
            .map(|(ours, right)| largest(&mut ours.iter().zip(right).map(|(a, b)| a - b)) / scale);
        let (error, tolerance) = match model.precision() {
            "f32" => (errors.fold(0.0, f64::max), 1e-4),
            _ => (errors.sum::<f64>() / self.rows().len() as f64, 0.02),
        };
        if error <= tolerance {
            return Ok(error);
        }
        Err(format!(
            "the scores are {error:.1e} from the reference's, and {tolerance} is allowed"
        ))
    }

    /// The share of flows that get the same class from both.
    pub fn agreement(&self, other: &Self) -> f64 {
        let same = self.choices().zip(other.choices()).filter(|(a, b)| a == b);
        same.count() as f64 / self.rows().len() as f64
    }

    /// Accuracy, macro-F1 and the majority class's share, over the labelled flows. There are none
    /// if the model knows none of their labels.
    pub fn quality(&self, model: &Model, flows: &[Series]) -> Vec<(Metric, f64)> {
        /// Of one label: the flows that have it, that are given it, and both.
        #[derive(Default)]
        struct Counts {
            have: f64,
            given: f64,
            right: f64,
        }
        let names =
            Vec::from_iter((0..self.classes).map(|class| model.label(class).to_ascii_lowercase()));
        let mut counts = IndexMap::<_, Counts>::new();
        for (choice, flow) in self.choices().zip(flows) {
            let Some(label) = &flow.label else { continue };
            counts.entry(names[choice].clone()).or_default().given += 1.0;
            let own = counts.entry(label.to_ascii_lowercase()).or_default();
            own.have += 1.0;
            own.right += f64::from(names[choice].eq_ignore_ascii_case(label));
        }
        counts.retain(|_, own| own.have > 0.0);
        if !names.iter().any(|name| counts.contains_key(name)) {
            return Vec::new();
        }
        let sum = |of: fn(&Counts) -> f64| counts.values().map(of).sum::<f64>();
        let labelled = sum(|own| own.have);
        let commonest = counts.values().map(|own| own.have).fold(0.0, f64::max);
        vec![
            (ACCURACY, sum(|own| own.right) / labelled),
            (
                MACRO_F1,
                sum(|own| 2.0 * own.right / (own.have + own.given)) / counts.len() as f64,
            ),
            (MAJORITY, commonest / labelled),
        ]
    }

    fn rows(&self) -> impl ExactSizeIterator<Item = &[f32]> {
        self.values.chunks_exact(self.classes)
    }

    pub(super) fn choices(&self) -> impl Iterator<Item = usize> {
        self.rows().map(best_of)
    }
}

/// The first class with the highest score.
pub(super) fn best_of(scores: &[f32]) -> usize {
    let best = (0..scores.len()).min_by(|&a, &b| scores[b].total_cmp(&scores[a]));
    best.unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use wattmatch_datasets::{ModelFile, PatternSpec};

    use super::*;

    #[test]
    fn wrong_scores_fail_the_check_and_ranks_are_counted() {
        let files = ModelFile::load_all(&PatternSpec::new("synthetic:shufflenet")).unwrap();
        let models = Model::read_all(files).unwrap();
        let [exact, rough] = ["f32", "int8"].map(|name| Model::choose(&models, name).unwrap());
        let scores = |values: &[f32]| Scores::new(values.into(), 2, 2).unwrap();
        let right = scores(&[1.0, 0.0, 0.25, 0.75]);
        let near = scores(&[1.0, 0.0, 0.25 + 1.0 / 64.0, 0.75]);
        assert_eq!(right.check(&right, exact), Ok(0.0));
        assert!(near.check(&right, exact).is_err());
        assert_eq!(near.check(&right, rough), Ok(1.0 / 128.0));
        let turned = scores(&[1.0, 0.0, 0.75, 0.25]);
        assert!(turned.check(&right, rough).is_err());
        assert!(
            scores(&[1.0, f32::NAN, 0.25, 0.75])
                .check(&right, rough)
                .is_err()
        );
        assert_eq!(turned.agreement(&right), 0.5);

        // The first three flows are given class 0, and the last class 1.
        let given = Scores::new([1.0, 0.0, 1.0, 0.0, 1.0, 0.0, 0.0, 1.0].into(), 4, 4).unwrap();
        let quality = |labels: [&str; 4]| {
            let flows = labels.map(|label| Series {
                label: Some(label.into()),
                ..Series::default()
            });
            Vec::from_iter(
                given
                    .quality(exact, &flows)
                    .into_iter()
                    .map(|(_, value)| value),
            )
        };
        let first = &*exact.label(0);
        assert_eq!(
            quality([first, first, "unheard of", first]),
            [0.5, (2.0 / 3.0) / 2.0, 0.75]
        );
        assert!(quality(["unheard of"; 4]).is_empty());
    }
}
