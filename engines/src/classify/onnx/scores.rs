//! A classifier's output, and how two are compared.

use wattmatch_datasets::flows::Series;

use super::Model;
use crate::EngineError;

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
        if values.len() < 2 * rows || !values.len().is_multiple_of(rows.max(1)) {
            let reason = "the model's first output must have a score for each flow and class";
            return Err(EngineError::Unsupported(reason.into()));
        }
        let classes = (values.len() / rows.max(1)).max(1);
        values.truncate(flows * classes);
        Ok(Self { values, classes })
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

    /// The share of labelled flows that get their label. `None` if the model knows none of them.
    pub fn accuracy(&self, model: &Model, flows: &[Series]) -> Option<f64> {
        let names: Vec<_> = (0..self.classes).map(|class| model.label(class)).collect();
        let (mut labelled, mut right, mut knows_any) = (0u32, 0u32, false);
        for (choice, flow) in self.choices().zip(flows) {
            let Some(label) = &flow.label else { continue };
            knows_any = knows_any || names.iter().any(|name| name.eq_ignore_ascii_case(label));
            labelled += 1;
            right += u32::from(names[choice].eq_ignore_ascii_case(label));
        }
        knows_any.then(|| f64::from(right) / f64::from(labelled))
    }

    fn rows(&self) -> impl ExactSizeIterator<Item = &[f32]> {
        self.values.chunks_exact(self.classes)
    }

    /// The first class with the highest score.
    fn choices(&self) -> impl Iterator<Item = usize> {
        let best = |row: &[f32]| (0..row.len()).min_by(|&a, &b| row[b].total_cmp(&row[a]));
        self.rows().filter_map(best)
    }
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

        let flows = |labels: [&str; 2]| {
            labels.map(|label| Series {
                label: Some(label.into()),
                ..Series::default()
            })
        };
        assert_eq!(
            right.accuracy(exact, &flows([&exact.label(0), "unheard of"])),
            Some(0.5)
        );
        assert_eq!(right.accuracy(exact, &flows(["unheard of"; 2])), None);
    }
}
