//! Clients in 10.0.0.0/8 that call servers in 172.16.0.0/12, and filter rules about them. IPv6
//! has the same addresses in the second word of 2001:db8::/32.

use std::net::{Ipv4Addr, Ipv6Addr};

use super::Keys;
use super::random::Rng;
use crate::flows::header::{Header, LAST_SECOND, Packet};
use crate::flows::rule::{Prefix, Rule};
use crate::{Error, PatternSet};

const CLIENTS: u32 = 0x0a00_0000;
const SERVERS: u32 = 0xac10_0000;
const V6_WORD: u32 = 0x2001_0db8;
/// Each flow has a client of its own.
const MOST_FLOWS: u64 = 1 << 24;
const SERVICES: [(u8, u16); 8] = [
    (6, 443),
    (6, 80),
    (6, 22),
    (6, 25),
    (6, 8080),
    (17, 53),
    (17, 123),
    (17, 443),
];

/// A rank below `count`, by Zipf's law as a continuous density: rank r is as likely as r^-skew.
fn zipf(unit: f64, count: u64, skew: f64) -> u64 {
    let end = count as f64 + 1.0;
    let power = 1.0 - skew;
    // The platform's `powf` may round otherwise, and so give other data.
    let rank = match skew {
        0.0 => 1.0 + unit * count as f64,
        1.0 => libm::pow(end, unit),
        _ => libm::pow(1.0 + unit * (libm::pow(end, power) - 1.0), 1.0 / power),
    };
    (rank as u64).clamp(1, count) - 1
}

fn header(rank: u64, seed: u64, ipv6_share: f64, second: u32) -> Header {
    let mut rng = Rng::new(seed, rank << 8 | 20);
    // An odd factor permutes the numbers of 24 bits.
    let client = CLIENTS | (rank as u32).wrapping_mul(0x9e37_79b1) & 0x00ff_ffff;
    let server = SERVERS | rng.below(1 << 20) as u32;
    let (protocol, service) = rng.pick(&SERVICES);
    let ports = [32_768 + rng.below(28_000) as u16, service];
    if rng.unit() >= ipv6_share {
        return Header::V4(Packet::new([[client], [server]], ports, protocol, second));
    }
    let addresses =
        [client, server].map(|word| [V6_WORD, word, rng.next() as u32, rng.next() as u32]);
    Header::V6(Packet::new(addresses, ports, protocol, second))
}

pub(crate) fn generate(source: &str, visit: &mut dyn FnMut(Header)) -> Result<(), Error> {
    let known = ["count", "packets", "skew", "ipv6", "seconds", "seed"];
    let keys = Keys::of(source, "flows", &known)?;
    let count = keys.number("count", 100_000, (1, MOST_FLOWS))?;
    let packets = keys.number("packets", (8 * count).max(1_000_000), (count, 1 << 31))?;
    let skew = keys.number("skew", 0.0, (0.0, 4.0))?;
    let ipv6_share = keys.number("ipv6", 0.0, (0.0, 1.0))?;
    let seconds = keys.number("seconds", 10, (0, LAST_SECOND.into()))?;
    let seed = keys.seed()?;
    let mut rng = Rng::new(seed, 21);
    let mut placed = 0;
    for number in 0..packets {
        // One packet of every flow is put at a random place, so that there are exactly `count`.
        let rank = if (rng.below((packets - number) as usize) as u64) < count - placed {
            placed += 1;
            placed - 1
        } else {
            zipf(rng.unit(), count, skew)
        };
        let second = (number * seconds / packets) as u32;
        visit(header(rank, seed, ipv6_share, second));
    }
    Ok(())
}

/// Each rule but the last, which allows the rest, matches about one flow in a hundred.
pub(crate) fn rules(source: &str) -> Result<Vec<Rule>, Error> {
    let keys = Keys::of(source, "acl", &["count", "seed"])?;
    let count = keys.number("count", 100, (1, PatternSet::MAX_PATTERNS))?;
    let mut rng = Rng::new(keys.seed()?, 22);
    let rule = |number: usize| {
        let addresses = [(CLIENTS, 8), (SERVERS, 12)].map(|(network, fixed): (u32, u8)| {
            let bits = fixed + 1 + rng.below(4) as u8;
            let word = (network | rng.next() as u32 >> fixed) & u32::MAX << (32 - bits);
            let wide = u128::from(V6_WORD) << 96 | u128::from(word) << 64;
            let (address, bits) = match number % 4 {
                3 => (Ipv6Addr::from_bits(wide).into(), 32 + bits),
                _ => (Ipv4Addr::from_bits(word).into(), bits),
            };
            Some(Prefix { address, bits })
        });
        let (protocol, service) = rng.pick(&SERVICES);
        let (low, high) = rng.pick(&[(service, service), (0, 1023), (0, u16::MAX)]);
        Rule {
            allows: rng.below(3) > 0,
            protocol: (rng.below(4) > 0).then_some(protocol),
            addresses,
            ports: [rng.pick(&[0, 1024, 49_152])..=u16::MAX, low..=high],
        }
    };
    let rest = Rule {
        allows: true,
        protocol: None,
        addresses: [None; 2],
        ports: [0..=u16::MAX, 0..=u16::MAX],
    };
    Ok((0..count - 1).map(rule).chain([rest]).collect())
}
