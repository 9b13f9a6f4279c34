//! Filter rules, in a form of our own or ClassBench's.

use std::fmt;
use std::net::IpAddr;
use std::ops::RangeInclusive;

use super::plain;
use super::rule::{Prefix, Rule};
use crate::input::{Members, lines::Lines};
use crate::{Error, PatternSet, PatternSpec, synthetic};

const PROTOCOLS: [(&str, u8); 9] = [
    ("icmp", 1),
    ("igmp", 2),
    ("tcp", 6),
    ("udp", 17),
    ("gre", 47),
    ("esp", 50),
    ("ah", 51),
    ("icmpv6", 58),
    ("sctp", 132),
];

/// A filter: the first rule that matches decides, and a packet that matches none is denied.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Rules {
    /// In order.
    pub list: Vec<Rule>,
    /// What the reader had to assume.
    pub warnings: Vec<String>,
}

impl Rules {
    /// Reads a file, a folder or `synthetic:acl`. Any bad rule is an error, since leaving one out
    /// would change the verdicts of those after it.
    pub fn load(spec: &PatternSpec) -> Result<Self, Error> {
        plain::check_patterns(spec)?;
        let mut rules = Self::default();
        if spec.is_synthetic() {
            rules.list = synthetic::flows::rules(&spec.source)?;
            return Ok(rules);
        }
        for member in Members::of(&spec.source)? {
            let mut member = member?.readable()?;
            rules.read(&mut Lines::new(&member.place, &mut member.stream))?;
        }
        if rules.list.is_empty() {
            let problem = "no rules; write one such as `allow tcp any any 10.0.0.0/8 443`";
            return Err(Error::input(&spec.source, problem));
        }
        Ok(rules)
    }

    fn read(&mut self, lines: &mut Lines) -> Result<(), Error> {
        let place = lines.place();
        let mut has_flags = false;
        while let Some((number, line)) = lines.next()? {
            let refuse = |problem| Error::input(format_args!("{place}:{number}"), problem);
            let line = String::from_utf8_lossy(line).to_ascii_lowercase();
            let line = line.split('#').next().unwrap_or_default();
            // A range is one word, however it is spaced.
            let line = (line.split_whitespace().collect::<Vec<_>>().join(" "))
                .replace(" : ", ":")
                .replace(" - ", "-");
            let rule = match line.strip_prefix('@') {
                _ if line.is_empty() => continue,
                Some(line) => class_bench(line, self.list.len().is_multiple_of(2), &mut has_flags),
                None => own(&line),
            };
            self.list.push(rule.and_then(checked).map_err(refuse)?);
            if self.list.len() > PatternSet::MAX_PATTERNS {
                return Err(refuse("a filter may have 2,000,000 rules at most".into()));
            }
        }
        if has_flags {
            let warning = format!("{place}: conditions on TCP flags are ignored");
            self.warnings.push(crate::error::printable(warning));
        }
        Ok(())
    }
}

fn own(line: &str) -> Result<Rule, String> {
    let words: Vec<&str> = line.split(' ').collect();
    let [action, protocol, from, from_ports, to, to_ports] = words[..] else {
        return Err(format!(
            "a rule has 6 fields, not {}; write ACTION PROTOCOL SOURCE PORTS DESTINATION PORTS",
            words.len()
        ));
    };
    let unknown = |what, word, known: &[&str]| Error::unknown(what, word, known).to_string();
    let named = PROTOCOLS.iter().find(|(name, _)| *name == protocol);
    Ok(Rule {
        allows: verdict(action).ok_or_else(|| unknown("action", action, &["allow", "deny"]))?,
        protocol: match named.map(|named| named.1).or(protocol.parse().ok()) {
            _ if is_any(protocol) => None,
            None => return Err(unknown("protocol", protocol, &PROTOCOLS.map(|p| p.0))),
            number => number,
        },
        addresses: [prefix(from)?, prefix(to)?],
        ports: [ports(from_ports)?, ports(to_ports)?],
    })
}

/// ClassBench gives no verdicts, so unless a line ends in one it gets `allows`.
fn class_bench(line: &str, allows: bool, has_flags: &mut bool) -> Result<Rule, String> {
    let mut words: Vec<&str> = line.split_whitespace().collect();
    let given = words.last().and_then(|word| verdict(word));
    words.truncate(words.len() - usize::from(given.is_some()));
    let [from, to, from_ports, to_ports, protocol, ref flags @ ..] = words[..] else {
        return Err("write @SOURCE DESTINATION LOW : HIGH LOW : HIGH PROTOCOL/MASK".into());
    };
    for word in flags {
        *has_flags |= masked(word)?.1 != 0;
    }
    Ok(Rule {
        allows: given.unwrap_or(allows),
        protocol: match masked(protocol)? {
            (_, 0) => None,
            (number @ 0..=0xff, 0xff) => Some(number as u8),
            _ => return Err(format!("{protocol:?} is neither one protocol nor all")),
        },
        addresses: [prefix(from)?, prefix(to)?],
        ports: [ports(from_ports)?, ports(to_ports)?],
    })
}

fn checked(rule: Rule) -> Result<Rule, String> {
    match rule.addresses {
        [Some(from), Some(to)] if from.address.is_ipv4() != to.address.is_ipv4() => {
            Err("one address is IPv4 and the other IPv6, so no packet can match".into())
        }
        _ => Ok(rule),
    }
}

fn is_any(word: &str) -> bool {
    ["any", "*"].contains(&word)
}

fn verdict(word: &str) -> Option<bool> {
    match word {
        "allow" | "accept" | "permit" | "pass" => Some(true),
        "deny" | "drop" => Some(false),
        _ => None,
    }
}

fn masked(word: &str) -> Result<(u32, u32), String> {
    let hex = |text: &str| u32::from_str_radix(text.strip_prefix("0x")?, 16).ok();
    let pair = word.split_once('/');
    pair.and_then(|(value, mask)| hex(value).zip(hex(mask)))
        .ok_or_else(|| format!("{word:?} is not a value and a mask, such as 0x06/0xFF"))
}

fn prefix(word: &str) -> Result<Option<Prefix>, String> {
    if is_any(word) {
        return Ok(None);
    }
    let (address, bits) = word.split_once('/').unzip();
    let parsed = address.unwrap_or(word).parse().ok();
    let prefix = parsed.and_then(|address: IpAddr| {
        let most = if address.is_ipv4() { 32 } else { 128 };
        let bits = bits.map_or(Some(most), |bits| bits.parse().ok())?;
        (bits <= most).then_some(Prefix { address, bits })
    });
    prefix.map(Some).ok_or_else(|| {
        format!("{word:?} is not an address; write any, 10.1.2.3, 10.0.0.0/8 or 2001:db8::/32")
    })
}

fn ports(word: &str) -> Result<RangeInclusive<u16>, String> {
    if is_any(word) {
        return Ok(0..=u16::MAX);
    }
    let (low, high) = word.split_once(['-', ':']).unwrap_or((word, word));
    let ends = low.parse().ok().zip(high.parse().ok());
    ends.map(|(low, high)| low..=high)
        .filter(|range| !range.is_empty())
        .ok_or_else(|| format!("{word:?} is not a range of ports; write any, 80 or 1024-65535"))
}

/// The rule in our own form.
impl fmt::Display for Rule {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(if self.allows { "allow" } else { "deny" })?;
        let named = PROTOCOLS.iter().find(|p| Some(p.1) == self.protocol);
        match (named, self.protocol) {
            (Some((name, _)), _) => write!(out, " {name}")?,
            (None, Some(number)) => write!(out, " {number}")?,
            (None, None) => out.write_str(" any")?,
        }
        for (address, ports) in self.addresses.iter().zip(&self.ports) {
            match address {
                Some(Prefix { address, bits }) => write!(out, " {address}/{bits}")?,
                None => out.write_str(" any")?,
            }
            match ports.clone().into_inner() {
                (0, u16::MAX) => out.write_str(" any")?,
                (low, high) if low == high => write!(out, " {low}")?,
                (low, high) => write!(out, " {low}-{high}")?,
            }
        }
        Ok(())
    }
}
