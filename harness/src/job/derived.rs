//! Figures that follow from a sample's times and energy. An engine gets those that it declares.

use wattmatch_engines::EngineInfo;
use wattmatch_results::Measured;

fn names_per(item: &str) -> [String; 3] {
    [
        format!("{item}s_per_s"),
        format!("us_per_{item}"),
        format!("energy_nj_per_{item}"),
    ]
}

/// Declares the rate of a job's items, and the time and energy of each.
pub fn with_figures_per(mut engine: EngineInfo, item: &str) -> EngineInfo {
    engine.figures.extend(names_per(item));
    engine
}

pub fn derive_figures(measured: &Measured, items: Option<(String, u64)>) -> Vec<(String, f64)> {
    let bytes = measured.bytes.map(|bytes| bytes as f64);
    let gbit_s = |ms: Option<f64>| Some(bytes? * 8.0 / 1e6 / ms?);
    let mut figures = vec![
        ("kernel_gbit_s".into(), gbit_s(measured.device_kernel_ms)),
        ("upload_gbit_s".into(), gbit_s(measured.device_write_ms)),
    ];
    if let Some((item, count)) = items {
        let (count, ms) = (count as f64, measured.total_ms);
        figures.extend(names_per(&item).into_iter().zip([
            ms.map(|ms| count / ms * 1e3),
            ms.map(|ms| ms * 1e3 / count),
            measured.energy_j.map(|joules| joules * 1e9 / count),
        ]));
    }
    let known =
        |(name, value): (String, Option<f64>)| Some((name, value.filter(|v| v.is_finite())?));
    figures.into_iter().filter_map(known).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn units_are_right_and_what_was_not_measured_is_absent() {
        let measured = Measured {
            bytes: Some(1_500_000_000),
            total_ms: Some(500.0),
            device_kernel_ms: Some(12.0),
            device_write_ms: Some(0.0),
            energy_j: Some(3.0),
            ..Measured::default()
        };
        let expected = [
            ("kernel_gbit_s", 1000.0),
            ("packets_per_s", 2e6),
            ("us_per_packet", 0.5),
            ("energy_nj_per_packet", 3000.0),
        ];
        assert_eq!(
            derive_figures(&measured, Some(("packet".into(), 1_000_000))),
            expected.map(|(name, value)| (name.to_owned(), value))
        );
    }
}
