//! Refuses the settings that only the `match` job can apply.

use crate::{Error, PatternSpec, TrafficSpec};

pub(crate) fn check_traffic(spec: &TrafficSpec) -> Result<(), Error> {
    let plain = TrafficSpec {
        name: spec.name.clone(),
        ..TrafficSpec::new(&spec.source)
    };
    check(*spec == plain, &spec.source, "`view` or a size")
}

pub(crate) fn check_patterns(spec: &PatternSpec) -> Result<(), Error> {
    let plain = PatternSpec {
        name: spec.name.clone(),
        strict: spec.strict,
        ..PatternSpec::new(&spec.source)
    };
    check(*spec == plain, &spec.source, "`select` or a length")
}

fn check(is_plain: bool, source: &str, such_as: &str) -> Result<(), Error> {
    is_plain.then_some(()).ok_or_else(|| {
        Error::Setting(format!(
            "{source}: this job takes its data whole; leave out settings such as {such_as}"
        ))
    })
}
