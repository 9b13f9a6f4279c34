//! What engines and jobs declare, runs store, and reports read: parameters and metrics. Also the
//! one way to read a size, and to answer a misspelt name.

mod formula;
mod metric;
mod names;
mod parameter;
mod rate;
mod size;
mod value;

pub use formula::{formula_guard, unguard};
pub use metric::{Direction, Metric, PerSecond, Unit};
pub use names::{did_you_mean, is_footer, plain_name, same_name, unknown};
pub use parameter::{Kind, Parameter};
pub use rate::Rate;
pub use size::parse_size;
pub use value::{OneOrMany, Value, Values};
