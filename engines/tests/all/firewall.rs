//! Every flow engine against a plain reading of the rules.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use wattmatch_datasets::TrafficSpec;
use wattmatch_datasets::flows::{
    Flow, Header, LAST_SECOND, LONGEST_TTL_S, Packet, Prefix, Rule, each_header, words,
};
use wattmatch_engines::firewall::{ENGINES, Firewall, REFERENCE, Trace};
use wattmatch_engines::{AnyEngine, Config, Value};

/// Addresses, ports and protocol.
type Tuple = ([IpAddr; 2], [u16; 2], u8);

fn tuple(header: Header) -> (Tuple, u32) {
    fn of<const N: usize>(
        Packet { flow, second }: Packet<N>,
        address: fn(u128) -> IpAddr,
    ) -> (Tuple, u32) {
        let bits = |words: [u32; N]| {
            words
                .iter()
                .fold(0, |all, &word| all << 32 | u128::from(word))
        };
        let addresses = [flow.source, flow.destination].map(bits).map(address);
        ((addresses, flow.ports, flow.protocol), second)
    }
    match header {
        Header::V4(packet) => of(packet, |bits| Ipv4Addr::from_bits(bits as u32).into()),
        Header::V6(packet) => of(packet, |bits| Ipv6Addr::from_bits(bits).into()),
    }
}

fn header(([from, to], ports, protocol): Tuple, second: u32) -> Header {
    macro_rules! packet {
        () => {
            words(from)
                .zip(words(to))
                .map(|(source, destination)| Packet {
                    flow: Flow {
                        source,
                        destination,
                        ports,
                        protocol,
                    },
                    second,
                })
        };
    }
    packet!()
        .map(Header::V4)
        .or(packet!().map(Header::V6))
        .unwrap()
}

fn allows(rules: &[Rule], (addresses, ports, protocol): Tuple) -> bool {
    let binary = |address: IpAddr| match address {
        IpAddr::V4(address) => format!("4{:032b}", address.to_bits()),
        IpAddr::V6(address) => format!("6{:0128b}", address.to_bits()),
    };
    let matches = |rule: &&Rule| {
        rule.protocol.is_none_or(|wanted| wanted == protocol)
            && (0..2).all(|side| {
                let begins = |p: Prefix| {
                    binary(addresses[side]).starts_with(&binary(p.address)[..=p.bits.into()])
                };
                rule.ports[side].contains(&ports[side]) && rule.addresses[side].is_none_or(begins)
            })
    };
    rules.iter().find(matches).is_some_and(|rule| rule.allows)
}

/// Rules about the tuples of `pool`, so that many match.
fn rules_about(pool: &[Tuple], count: usize, rng: &mut ChaCha8Rng) -> Vec<Rule> {
    let rule = |_| {
        let &(addresses, ports, protocol) = pool.choose(rng).unwrap();
        let mut prefix = |address: IpAddr| {
            let bits = rng.random_range(0..=if address.is_ipv4() { 32 } else { 128 });
            rng.random_bool(0.7).then_some(Prefix { address, bits })
        };
        Rule {
            addresses: addresses.map(&mut prefix),
            allows: rng.random(),
            protocol: rng.random_bool(0.5).then_some(protocol),
            ports: ports.map(|port| {
                let [below, above] = [0; 2].map(|_| *[0, 1, u16::MAX].choose(rng).unwrap());
                port.saturating_sub(below)..=port.saturating_add(above)
            }),
        }
    };
    (0..count).map(rule).collect()
}

/// Holds every engine to the right verdicts. Returns each table's share of the fast path.
fn check(rules: &[Rule], packets: &[Header], settings: &Config) -> Vec<f64> {
    let trace = Trace::collect(|visit| {
        packets.iter().copied().for_each(visit);
        Ok::<(), ()>(())
    });
    let (trace, mut known) = (trace.unwrap(), HashMap::new());
    let mut tuples = Vec::from_iter(packets.iter().map(|&header| tuple(header).0));
    tuples.sort_by_key(|tuple| tuple.0[0].is_ipv6());
    let verdict = |&tuple| *known.entry(tuple).or_insert_with(|| allows(rules, tuple));
    let expected: Vec<bool> = tuples.iter().map(verdict).collect();
    let mut shares = Vec::new();
    for &engine in ENGINES {
        let info = engine.info();
        let is_own = |(name, _): &(&str, _)| info.parameters.iter().any(|p| p.name == *name);
        let config = Config::from_iter(settings.iter().filter(is_own).map(|(n, v)| (n, v.clone())));
        let mut firewall = Firewall::new(engine, &config, rules, &trace).unwrap();
        let passes = [0, 1].map(|_| {
            let mut verdicts = Vec::from_iter(expected.iter().map(|right| !right));
            firewall.pass(&trace, &mut verdicts);
            assert!(verdicts == expected, "{} with {config}", info.name);
            firewall.metrics(&trace)
        });
        assert_eq!(passes[0], passes[1], "a pass must start afresh");
        assert_eq!(
            (&*passes[0][0].0.name, passes[0][0].1),
            ("flows", known.len() as f64)
        );
        if info.name != REFERENCE.name {
            let bound = Firewall::memory_needed(&info.complete(&config).unwrap(), trace.flows());
            assert!(
                passes[0][3].1 <= (bound + 2000) as f64,
                "{} grew",
                info.name
            );
            shares.push(passes[0][1].1);
        }
    }
    shares
}

#[test]
fn verdicts_stay_right_through_expiry_and_eviction() {
    for seed in 0..150 {
        let rng = &mut ChaCha8Rng::seed_from_u64(seed);
        // Few values of each field, so that flows differ in just one. Zeros look like an empty slot.
        let values = [0, 1, u128::MAX, rng.random(), 1 << 64, 1 << 127 | 1 << 31];
        let flow = |_| {
            let (is_v4, bits) = (
                rng.random_bool(0.6),
                [0; 2].map(|_| *values.choose(rng).unwrap()),
            );
            let address = |bits| match is_v4 {
                true => IpAddr::from(Ipv4Addr::from_bits(bits as u32)),
                false => Ipv6Addr::from_bits(bits).into(),
            };
            let ports = [0; 2].map(|_| *[0, 1, 2, 80, u16::MAX].choose(rng).unwrap());
            (bits.map(address), ports, *[0, 6, 255].choose(rng).unwrap())
        };
        let pool: Vec<Tuple> = (0..[3, 40, 400][seed as usize % 3]).map(flow).collect();
        let rules = rules_about(&pool, rng.random_range(1..50), rng);
        let mut second = *[0, LAST_SECOND - 2000].choose(rng).unwrap();
        let packet = |_| {
            second += u32::from(rng.random_bool(0.05));
            header(*pool.choose(rng).unwrap(), second)
        };
        let packets: Vec<Header> = (0..2000).map(packet).collect();
        let (ttl, keeps_denied) = (*[1, 5, LONGEST_TTL_S].choose(rng).unwrap(), rng.random());
        let with = |capacity: u64| {
            Config::from_iter([
                ("capacity", Value::Integer(capacity)),
                ("ttl_s", Value::Integer(ttl.into())),
                ("keep_denied", Value::Bool(keeps_denied)),
                ("batch", Value::Integer(1 + seed % 37)),
            ])
        };

        // With room for all, the fast path takes just the packets whose entry still holds.
        let mut expiries = HashMap::new();
        let is_slow = |&(tuple, second): &(Tuple, u32)| {
            let is_slow = expiries.get(&tuple).is_none_or(|&expiry| expiry <= second);
            if is_slow && (keeps_denied || allows(&rules, tuple)) {
                expiries.insert(tuple, second + ttl);
            }
            is_slow
        };
        let ideal =
            1.0 - packets.iter().copied().map(tuple).filter(is_slow).count() as f64 / 2000.0;
        assert_eq!(
            check(&rules, &packets, &with(2000)),
            [ideal; 3],
            "seed {seed}"
        );
        for capacity in [0, 1, 7] {
            let shares = check(&rules, &packets, &with(capacity));
            let evicts = capacity == 7 && pool.len() == 400 && keeps_denied && ttl == LONGEST_TTL_S;
            assert!(
                !evicts
                    || shares
                        .iter()
                        .all(|&share| 0.0 < share && share < ideal / 2.0)
            );
        }
    }
}

#[test]
fn engines_agree_on_real_traffic() {
    let Some(data) = wattmatch_testing::data() else {
        return;
    };
    let mut packets = Vec::new();
    let traffic = TrafficSpec::new(data.join("traffic").display().to_string());
    each_header(&traffic, &mut |header, _| packets.push(header)).unwrap();
    let pool = Vec::from_iter(packets.iter().map(|&header| tuple(header).0));
    let rules = rules_about(&pool, 60, &mut ChaCha8Rng::seed_from_u64(1));
    let allowed = pool
        .iter()
        .step_by(50)
        .filter(|&&tuple| allows(&rules, tuple))
        .count();
    assert!(
        (pool.len() / 500..pool.len() * 9 / 500).contains(&allowed),
        "both verdicts must occur"
    );
    for capacity in [0, 16] {
        let shares = check(
            &rules,
            &packets,
            &Config::from_iter([("capacity", Value::Integer(capacity))]),
        );
        assert!(shares.iter().all(|&share| share > 0.5), "{shares:?}");
    }
}
