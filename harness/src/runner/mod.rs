//! Takes samples and keeps them: the parent's half of a run. It names no job, engine or study.
//!
//! An [`Executor`] has a worker run a trial. A [`Runner`] adds sensors and cooling, and makes a
//! sample of it. A [`Session`] decides which samples to take, and stores them.

mod build;
mod clock;
mod controls;
mod cooling;
mod disturbance;
mod estimate;
mod executor;
#[cfg(test)]
mod fakes;
mod manifest;
mod progress;
mod protocol;
mod resume;
mod rounds;
mod sample;
mod sensors;
mod session;
mod spool;
mod state;
#[cfg(test)]
mod tests;

pub use estimate::dry_run;
pub use executor::{Executor, Place};
pub use manifest::processor;
pub use protocol::{Protocol, RunKind, Sweep};
pub use rounds::{Rounds, Stage};
pub use sample::SETTLING_S;
pub use session::{Folder, Session};
pub use state::Runner;
