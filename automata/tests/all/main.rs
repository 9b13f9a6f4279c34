mod anml;
mod random;
mod rapid;
mod support;
mod verilog;
