//! Power sensors, a sampling thread, and energy over intervals of time.
//!
//! A [`Sampler`] finds the machine's sensors and reads them in the background. Mark your work with
//! [`now`], then ask for its energy. What the sensors cannot resolve comes back as a reason, never
//! as a guess.
//!
//! ```no_run
//! use wattmatch_power::{Options, Sampler, now};
//!
//! # fn work() {}
//! let sampler = Sampler::start(&Options::default())?;
//! let resolution = sampler.resolution().ok_or_else(|| sampler.scope())?;
//! let repeat_for = |seconds: f64| {
//!     let (start, mut passes) = (now(), 0.0);
//!     while now() - start < seconds {
//!         work();
//!         passes += 1.0;
//!     }
//!     (start, now(), passes)
//! };
//! repeat_for(resolution.lag_s);
//! let (start, end, passes) = repeat_for(resolution.window_s);
//! println!("{} J a pass", sampler.steady(start, end).total()?.0 / passes);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod clock;
mod conditions;
mod controls;
mod counter;
#[cfg(feature = "criterion")]
pub mod criterion;
mod energy;
mod estimate;
mod host;
#[cfg(feature = "mock")]
pub mod mock;
mod nvml;
mod options;
mod period;
mod recorder;
mod sampler;
mod sensors;
mod state;
mod step;
mod switches;
mod sysfs;
#[cfg(test)]
mod tests;
mod total;
mod trace;
mod vcgencmd;

pub use clock::now;
pub use conditions::Conditions;
pub use controls::{Control, Controls, Refusal, Target};
pub use energy::{Energy, Joules, RailEnergy, Reading, Resolution, Watts};
pub use host::{Host, allowed_cpus, pin_current_thread};
pub use options::{Error, Gpu, GpuDevice, Meter, Options};
pub use sampler::{Sampler, View};
pub use sensors::{RailInfo, SensorInfo};
pub use step::{Load, Response, StepTest};
pub use switches::restore_settings;
pub use total::Coverage;
