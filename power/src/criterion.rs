//! Joules as a measurement for [criterion](https://docs.rs/criterion) benchmarks.
//!
//! ```no_run
//! use criterion::SamplingMode;
//! use wattmatch_power::criterion::EnergyMeasurement;
//! use wattmatch_power::{Options, Sampler};
//!
//! let sampler = Sampler::start(&Options::default())?;
//! let mut criterion = EnergyMeasurement::new(sampler)?.into_criterion();
//! let mut group = criterion.benchmark_group("sums");
//! group.sampling_mode(SamplingMode::Flat);
//! group.bench_function("range", |b| b.iter(|| (0..1000u64).map(std::hint::black_box).sum::<u64>()));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use std::time::Duration;

use criterion::measurement::{Measurement, ValueFormatter};
use criterion::{Criterion, Throughput};

use crate::{Joules, Sampler, now};

/// The fewest samples that criterion accepts.
const SAMPLES: u32 = 10;

/// Measures the total energy of each of criterion's samples, idle power included.
///
/// A sample must outlast the sensor's lag and window, so use `SamplingMode::Flat` and
/// `Bencher::iter`. Criterion has no way to mark a sample as unknown: one that is too short or
/// has a gap counts as zero, for which criterion prints an error and gives no result.
pub struct EnergyMeasurement {
    sampler: Sampler,
    shortest_s: f64,
}

impl EnergyMeasurement {
    /// Measures with this sampler.
    ///
    /// # Errors
    /// The reason, if the sampler has no total.
    pub fn new(sampler: Sampler) -> Result<Self, String> {
        match sampler.resolution() {
            Some(needs) if sampler.coverage(true) != crate::Coverage::None => Ok(Self {
                sampler,
                shortest_s: needs.lag_s + needs.window_s,
            }),
            _ => Err(sampler.scope()),
        }
    }

    /// A `Criterion` whose flat samples are long enough for the sensors.
    pub fn into_criterion(self) -> Criterion<Self> {
        // Criterion sizes samples from its warm-up, so they may come out shorter than planned.
        let sample = Duration::from_secs_f64(2.0 * self.shortest_s);
        Criterion::default()
            .with_measurement(self)
            .sample_size(SAMPLES as usize)
            .measurement_time(sample * SAMPLES)
    }
}

impl Measurement for EnergyMeasurement {
    type Intermediate = f64;
    type Value = Option<Joules>;

    fn start(&self) -> f64 {
        now()
    }

    fn end(&self, start: f64) -> Option<Joules> {
        let end = now();
        // Waiting for readings would spoil the warm-up's estimate of an iteration's time.
        if end - start < self.shortest_s {
            return None;
        }
        let energy = self.sampler.span(start, end, 0.0);
        self.sampler.forget_before(end);
        energy.total().ok()
    }

    fn add(&self, a: &Option<Joules>, b: &Option<Joules>) -> Option<Joules> {
        Some(Joules(a.as_ref()?.0 + b.as_ref()?.0))
    }

    fn zero(&self) -> Option<Joules> {
        Some(Joules(0.0))
    }

    fn to_f64(&self, value: &Option<Joules>) -> f64 {
        value.unwrap_or_default().0
    }

    fn formatter(&self) -> &dyn ValueFormatter {
        &Units
    }
}

struct Units;

/// Scales joules to the unit that suits `typical`; `names` run from joules down to picojoules.
fn scale(typical: f64, values: &mut [f64], names: [&'static str; 5]) -> &'static str {
    let steps = (-typical.log10() / 3.0).ceil().clamp(0.0, 4.0);
    values
        .iter_mut()
        .for_each(|value| *value *= 1000f64.powf(steps));
    names[steps as usize]
}

impl ValueFormatter for Units {
    fn scale_values(&self, typical: f64, values: &mut [f64]) -> &'static str {
        scale(typical, values, ["J", "mJ", "µJ", "nJ", "pJ"])
    }

    fn scale_throughputs(
        &self,
        typical: f64,
        work: &Throughput,
        values: &mut [f64],
    ) -> &'static str {
        // Criterion prints the bounds in reverse, so this must be work for each joule.
        let (amount, names) = match *work {
            Throughput::Bytes(n) | Throughput::BytesDecimal(n) => {
                (n, ["B/J", "kB/J", "MB/J", "GB/J"])
            }
            Throughput::Bits(n) => (n, ["b/J", "kb/J", "Mb/J", "Gb/J"]),
            Throughput::Elements(n) | Throughput::ElementsAndBytes { elements: n, .. } => {
                (n, ["elem/J", "kelem/J", "Melem/J", "Gelem/J"])
            }
        };
        let thousands = (amount as f64 / typical).log10() / 3.0;
        let steps = thousands.floor().clamp(0.0, 3.0);
        for value in values {
            *value = amount as f64 / *value / 1000f64.powf(steps);
        }
        names[steps as usize]
    }

    fn scale_for_machines(&self, _: &mut [f64]) -> &'static str {
        "J"
    }
}
