//! Takes samples and keeps them: the parent's half of a run.

mod energy;
mod estimate;
mod manifest;
mod progress;
mod rig;
mod rounds;
mod session;

pub use estimate::dry_run;
pub use manifest::processor;
pub use rig::{Place, Rig, choose_device};
pub use rounds::Rounds;
pub use session::{Folder, Session};
