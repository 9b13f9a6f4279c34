//! `wattmatch run thesis`: which trials chapter 5 takes, and on what data.

mod data;
mod protocol;

pub use data::choose_data;
pub use protocol::Protocol;

/// Whether a command's EXPERIMENT is the thesis.
pub fn is_named(experiment: Option<&str>) -> bool {
    experiment.is_some_and(|name| name.eq_ignore_ascii_case(wattmatch_results::thesis::KEY))
}
