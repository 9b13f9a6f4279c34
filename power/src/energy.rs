//! The quantities that a sampler hands out.

/// Energy.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub struct Joules(pub f64);

/// Power.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub struct Watts(pub f64);

/// The energy of every rail over one interval.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Energy {
    /// In the order of [`Sampler::sensors`](crate::Sampler::sensors).
    pub rails: Vec<RailEnergy>,
}

/// The energy of one rail over an interval.
#[derive(Clone, Debug, PartialEq)]
pub struct RailEnergy {
    /// The rail's name.
    pub rail: String,
    /// Whether [`Energy::total`] adds it.
    pub in_total: bool,
    /// The energy, idle power included, or why it is not known.
    pub joules: Result<Joules, String>,
}

impl Energy {
    /// The sum of the rails that do not overlap.
    ///
    /// # Errors
    /// The reason, if one of them is not known or there are none.
    pub fn total(&self) -> Result<Joules, String> {
        let mut total = None;
        for rail in self.rails.iter().filter(|rail| rail.in_total) {
            match &rail.joules {
                Ok(joules) => *total.get_or_insert(0.0) += joules.0,
                Err(reason) => return Err(format!("{}: {reason}", rail.rail)),
            }
        }
        match total {
            Some(joules) if joules > 0.0 => Ok(Joules(joules)),
            Some(_) => Err("the sensors read zero throughout".into()),
            None if self.rails.is_empty() => Err("no power sensor".into()),
            None => Err("no rail is known to cover a processor".into()),
        }
    }
}

/// One value of a sensor.
#[derive(Clone, Debug, PartialEq)]
pub struct Reading {
    /// When it was read, on the clock of [`now`](crate::now). The sensor's lag is not taken off.
    pub time_s: f64,
    /// The rail's name.
    pub rail: String,
    /// `None` marks a gap.
    pub watts: Option<Watts>,
}

/// What the sensors need in order to measure repeated work.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Resolution {
    /// The work must have run for this long before the window starts.
    pub lag_s: f64,
    /// The shortest window: it holds ten whole updates of the slowest rail in the total.
    pub window_s: f64,
}
