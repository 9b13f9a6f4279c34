//! The program, as its users run it.

mod dataset;
mod doctor;
mod measure;
mod run;
mod scan;
mod support;
