//! Sweeps engines and data sets, and measures their time and energy.
