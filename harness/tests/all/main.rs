//! The program, as its users run it.

mod run;
mod scan;
mod support;
