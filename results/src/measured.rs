//! The measured columns that every run has. Each is listed here alone.

use serde::{Deserialize, Serialize};
use wattmatch_core::{Metric, Unit};

use crate::store::cells::Line;
use crate::store::field::Field;
use crate::store::reader::Reader;
use crate::{Coverage, Error};

/// Makes the struct, and its header, reader and writer.
macro_rules! columns {
    ($($(#[$doc:meta])* $field:ident: $type:ty,)*) => {
        /// The measured columns of a sample. Times and energies are for one timed pass.
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
        #[serde(default)]
        pub struct Measured {
            $($(#[$doc])* pub $field: $type,)*
        }

        impl Measured {
            /// Their names, in order.
            pub const COLUMNS: &[&str] = &[$(stringify!($field)),*];

            pub(crate) fn read(reader: &Reader, columns: &[Option<usize>]) -> Result<Self, Error> {
                let mut columns = columns.iter().copied();
                Ok(Self { $($field: Field::read(reader, columns.next().flatten())?),* })
            }

            pub(crate) fn write(&self, line: &mut Line) {
                $(self.$field.write(line);)*
            }
        }
    };
}

columns! {
    /// The input's size.
    bytes: Option<u64>,
    /// The matches that one pass delivered.
    matches: Option<u64>,
    /// How many back-to-back passes the times are the mean of.
    passes: Option<u64>,
    /// Host clock: moving input to the device.
    write_ms: Option<f64>,
    /// Host clock: moving results back.
    read_ms: Option<f64>,
    /// Host clock: waiting for the kernel.
    kernel_ms: Option<f64>,
    /// Host clock: matching, verifying and delivering on the CPU.
    cpu_ms: Option<f64>,
    /// Host clock: from bytes in host memory to the last match in the sink.
    total_ms: Option<f64>,
    /// True if the parts ran at the same time, and so do not add up to the total.
    overlapped: Option<bool>,
    /// The device's own time for input transfers.
    device_write_ms: Option<f64>,
    /// The device's own time for result transfers.
    device_read_ms: Option<f64>,
    /// The device's own time for kernels.
    device_kernel_ms: Option<f64>,
    /// `bytes` over `total_ms`, in 10^6 bytes a second.
    throughput_mb_s: Option<f64>,
    /// The total of the rails that do not overlap, idle power included.
    energy_j: Option<f64>,
    /// Whether those rails see the engine's processors.
    energy_coverage: Coverage,
    /// Why `energy_j` is empty.
    energy_reason: String,
    /// `energy_j` less the idle power over the same time.
    energy_above_idle_j: Option<f64>,
    /// `energy_j` for each input byte.
    energy_nj_per_byte: Option<f64>,
    /// The energy-delay product, in joule-seconds.
    edp_j_s: Option<f64>,
    /// The mean power of the timed window, on the rails of `energy_j`.
    power_w: Option<f64>,
    /// Their power with nothing running, under the same settings.
    idle_w: Option<f64>,
    /// The rate at which a paced trial's packets arrived.
    offered_mbit_s: Option<f64>,
    /// The median time from a packet's scheduled arrival to its result.
    latency_p50_us: Option<f64>,
    /// Its 99th percentile.
    latency_p99_us: Option<f64>,
    /// The longest.
    latency_max_us: Option<f64>,
    /// The mean time that the engine took for a batch.
    batch_us: Option<f64>,
    /// False if the backlog grew.
    kept_up: Option<bool>,
    /// Whether a processor was held back by heat or a power limit.
    throttled: Option<bool>,
    /// The highest temperature during the passes.
    temperature_c: Option<f64>,
    /// The mean clock of the engine's cores during the passes.
    cpu_mhz: Option<f64>,
    /// The mean GPU clock during the passes.
    gpu_mhz: Option<f64>,
    /// The peak resident memory of a worker that has taken no other sample.
    peak_memory_mb: Option<f64>,
    /// Whether something else had the machine during the passes.
    disturbed: Option<bool>,
    /// How many attempts before this one were dropped for that.
    retaken: Option<u64>,
}

impl Measured {
    /// The [`energy_reason`](Self::energy_reason) of input that is loaded between the timed parts.
    pub const STREAMED: &str = "the traffic is loaded piece by piece, and loading it cannot be told apart from the work on it";

    /// The start of the reason of a pass that cannot be repeated back to back.
    pub const UNRESOLVED: &str =
        "the pass stands alone between other work, and the sensors cannot resolve it";

    /// Whether the sensors should have given an energy, and failed to.
    pub fn lost_energy(&self) -> bool {
        self.energy_j.is_none()
            && self.energy_coverage != Coverage::None
            && self.energy_reason != Self::STREAMED
            && !self.energy_reason.starts_with(Self::UNRESOLVED)
    }
}

/// Hands the macro `$then` the columns that are metrics, and so are summarised and can be drawn.
macro_rules! with_metrics {
    ($then:ident) => {
        $then! {
            total_ms TOTAL_MS lower("Time", Milliseconds)
            throughput_mb_s THROUGHPUT_MB_S higher("Throughput", MegabytesPerSecond)
            energy_j ENERGY_J lower("Energy per pass", Joules)
            energy_above_idle_j ENERGY_ABOVE_IDLE_J lower("Energy above idle", Joules)
            energy_nj_per_byte ENERGY_NJ_PER_BYTE lower("Energy", NanojoulesPerByte)
            edp_j_s EDP_J_S lower("Energy × delay", JouleSeconds)
            power_w POWER_W lower("Power", Watts)
            idle_w IDLE_W lower("Idle power", Watts)
            offered_mbit_s OFFERED_MBIT_S higher("Offered load", MegabitsPerSecond)
            latency_p50_us LATENCY_P50_US lower("Median latency", Microseconds)
            latency_p99_us LATENCY_P99_US lower("p99 latency", Microseconds)
            latency_max_us LATENCY_MAX_US lower("Longest latency", Microseconds)
            batch_us BATCH_US lower("Time per batch", Microseconds)
            write_ms WRITE_MS lower("WRITE time", Milliseconds)
            read_ms READ_MS lower("READ time", Milliseconds)
            kernel_ms KERNEL_MS lower("KERNEL time", Milliseconds)
            cpu_ms CPU_MS lower("CPU time", Milliseconds)
            device_write_ms DEVICE_WRITE_MS lower("Device write time", Milliseconds)
            device_read_ms DEVICE_READ_MS lower("Device read time", Milliseconds)
            device_kernel_ms DEVICE_KERNEL_MS lower("Device kernel time", Milliseconds)
            peak_memory_mb PEAK_MEMORY_MB lower("Peak memory", Megabytes)
        }
    };
}
pub(crate) use with_metrics;

macro_rules! declare {
    ($($field:ident $name:ident $direction:ident($label:literal, $unit:ident))*) => {
        $(
            #[doc = concat!("See [`Measured::", stringify!($field), "`].")]
            pub static $name: Metric = Metric::$direction(stringify!($field), $label, Unit::$unit);
        )*

        /// The metrics that every run has.
        pub static METRICS: &[&Metric] = &[$(&$name),*];
    };
}
with_metrics!(declare);
