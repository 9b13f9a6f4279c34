//! The program, as its users run it.

mod dataset;
mod doctor;
mod energy;
mod measure;
mod resume;
mod run;
mod scan;
mod search;
mod support;
mod thesis;
