//! The rate at which packets are offered to an engine.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

const PREFIXES: [(&str, f64); 5] = [("T", 1e12), ("G", 1e9), ("M", 1e6), ("k", 1e3), ("", 1.0)];

/// A value of the parameter `rate`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Rate {
    /// Flat out.
    Max,
    /// Bits in a second.
    Bits(f64),
    /// Packets in a second.
    Packets(f64),
    /// Of the configuration's own flat-out rate.
    Percent(f64),
    /// By the capture's time stamps.
    Capture,
}

impl Rate {
    /// The parameter's name.
    pub const PARAMETER: &str = "rate";
    /// The parameter that says how the packets are spread over time.
    pub const ARRIVALS: &str = "arrivals";
}

impl FromStr for Rate {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let word = text.trim();
        let unit = word.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
        let number = word[..word.len() - unit.len()].parse::<f64>();
        let unit = unit.trim();
        let lower = unit.to_ascii_lowercase();
        let within = |value: f64, least: f64, most: f64, rate: fn(f64) -> Self| {
            (least..=most)
                .contains(&value)
                .then(|| rate(value))
                .ok_or_else(|| {
                    format!(
                        "`rate` must be from {} to {}, not `{word}`",
                        rate(least),
                        rate(most)
                    )
                })
        };
        match (number, lower.as_str()) {
            _ if word.eq_ignore_ascii_case("max") => return Ok(Self::Max),
            _ if word.eq_ignore_ascii_case("capture") => return Ok(Self::Capture),
            (Ok(percent), "%") => return within(percent, 0.001, 1000.0, Self::Percent),
            (Ok(number), _) => {
                for (prefix, factor) in PREFIXES {
                    let value = (number * factor).round();
                    match lower.strip_prefix(&prefix.to_ascii_lowercase()) {
                        Some("pps") => return within(value, 1.0, 1e12, Self::Packets),
                        Some("bit" | "bit/s" | "bits/s") => {
                            return within(value, 1e4, 1e14, Self::Bits);
                        }
                        // With a capital B these are bytes.
                        Some("bps" | "b/s") if !unit.contains('B') => {
                            return within(value, 1e4, 1e14, Self::Bits);
                        }
                        _ => {}
                    }
                }
            }
            _ => {}
        }
        Err(format!(
            "`{word}` is no value of `rate`; use max, capture, or a rate such as 100Mbit, 2.5Gbit, 50kpps or 40%"
        ))
    }
}

impl fmt::Display for Rate {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let mut short = |value: f64, unit: &str| {
            let (prefix, factor) = PREFIXES
                .into_iter()
                .find(|(_, factor)| value >= *factor)
                .unwrap_or(("", 1.0));
            write!(out, "{}{prefix}{unit}", value / factor)
        };
        match *self {
            Self::Bits(bits) => short(bits, "bit"),
            Self::Packets(packets) => short(packets, "pps"),
            Self::Max => out.write_str("max"),
            Self::Percent(percent) => write!(out, "{percent}%"),
            Self::Capture => out.write_str("capture"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_rate_gives_one_and_bytes_are_not_bits() {
        let spelt = |text: &str| text.parse::<Rate>().map(|rate| rate.to_string());
        for text in [
            "100Mbit",
            " 100 Mbit/s",
            "0.1gbit",
            "100Mbps",
            "100000kbit",
            "100Mb/s",
        ] {
            assert_eq!(spelt(text).unwrap(), "100Mbit", "{text}");
        }
        for (text, canonical) in [
            ("2500Mbit", "2.5Gbit"),
            ("40 %", "40%"),
            ("MAX", "max"),
            ("1500pps", "1.5kpps"),
        ] {
            assert_eq!(spelt(text).unwrap(), canonical);
        }
        for text in [
            "100", "100MB/s", "100MBps", "0Mbit", "-1Mbit", "0%", "1e9bit", "Mbit", "", "é",
        ] {
            assert!(spelt(text).is_err(), "{text}");
        }
    }
}
