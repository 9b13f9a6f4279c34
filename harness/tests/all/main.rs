//! The program, as its users run it.

mod compare;
mod compile;
mod dataset;
mod dedup;
mod doctor;
mod energy;
mod fleet;
mod measure;
mod merge;
mod own;
mod report;
mod resume;
mod run;
mod scan;
mod search;
mod support;
mod thesis;
